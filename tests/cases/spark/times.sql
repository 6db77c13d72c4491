year(d), quarter(d), month(d), week(d), day(d), dayofyear(d), dayofweek(d), isodow(d), isoyear(d), yearweek(d)
year(ts), month(tz), week(tz), weekday(ts), dayofmonth(ts), weekofyear(ts), isodow(tz), isoyear(ts), yearweek(tz)
decade(d), century(ts), millennium(d), hour(ts), minute(tz), second(ts), millisecond(ts), microsecond(tz), hour(d), hour(ts::TIME)
epoch(d), epoch(ts), epoch_ms(ts), epoch_us(tz), epoch_ms(d), epoch_ns(ns::TIMESTAMP), epoch_ns(ns), isfinite(d)
≈ epoch(tz)
extract(dow FROM d), extract(doy FROM ts), date_part('hours', tz), extract(epoch FROM ts), extract(week FROM d), date_part('isoyear', d)
date_trunc('year', d), date_trunc('quarter', ts), date_trunc('month', tz), date_trunc('week', d), date_trunc('week', tz), date_trunc('decade', d)
date_trunc('day', ts), date_trunc('day', tz), date_trunc('hour', ts), date_trunc('hour', d), date_trunc('minute', tz), date_trunc('second', ts), date_trunc('milliseconds', ts)
date_trunc('month', ts) >= DATE '2024-02-15', date_trunc('day', ts) = DATE '2024-02-29', ts::DATE = DATE '2024-02-29', d < ts, ts = tz
date_diff('day', d, e), date_diff('week', d, e), date_diff('month', d, e), date_diff('quarter', d, e), date_diff('year', d, e), date_diff('hour', d, e)
date_diff('day', ts, ts2), date_diff('week', ts, ts2), date_diff('month', ts, ts2), date_diff('hour', ts, ts2), date_diff('minute', ts, ts2), date_diff('second', ts, ts2), date_diff('millisecond', ts, ts2)
date_diff('day', tz, ts2), date_diff('month', tz, ts2), date_diff('hour', tz, ts2), date_diff('second', tz, ts2), date_diff('year', tz, ts2)
date_sub('day', ts, ts2), date_sub('hour', ts, ts2), date_sub('week', d, e)
time_bucket(INTERVAL 15 MINUTE, ts), time_bucket(INTERVAL 7 DAY, d), time_bucket(INTERVAL 5 MONTH, ts), time_bucket(INTERVAL 1 YEAR, d), time_bucket(INTERVAL 6 HOUR, tz)
epoch_ms(i::BIGINT), make_timestamp(i::BIGINT), to_timestamp(m), make_date(2000 + j, abs(j) % 12 + 1, 28), make_timestamp(2000 + j, 2, 28, 23, 59, abs(j) / 7)
last_day(d), last_day(ts), dayname(d), monthname(ts), timezone('UTC', tz), ts AT TIME ZONE 'UTC'
strftime(ts, '%Y-%m-%d %H:%M:%S.%f'), strftime(d, '%a %A %b %B %-d %-m %y %j 100%% ''q'''), strftime('%I %-I %-H %p %g', ts), strftime(tz, '%G-W%V-%u %w')
try_strptime(written, '%d/%m/%Y'), try_strptime(written, ['%d/%m/%y', '%m/%d/%Y', '%Y%m%d']), try_strptime(written, '%a, %-d %b %Y'), try_strptime(written, '%B %d, %Y %I:%M %p')
try_strptime(written, '%d/%m/%Y %H:%M:%S.%f'), try_strptime(written, '%d/%m/%Y %H:%M %z'), strptime(d::VARCHAR, '%Y-%m-%d')
d + j, j + d, d - j, d - e, ts - ts2, tz - ts2::TIMESTAMPTZ
d + INTERVAL 1 MONTH, d - INTERVAL 1 YEAR, ts + INTERVAL '1 month 1 day 1 hour', tz - INTERVAL '1 month 1 day 1 hour', INTERVAL 90 MINUTE + ts, date_add(d, INTERVAL 2 DAY)
ts + INTERVAL (j) MONTH, d - INTERVAL (j) DAY, tz + to_seconds(m2), ts + j * INTERVAL 1 WEEK, ts + span, ts - span, tz + span, tz - span
to_years(j), to_quarters(j), to_weeks(j), to_hours(j), to_minutes(j), to_microseconds(i), to_milliseconds(m2), to_seconds(j / 7)
span, -span, span + span, span - INTERVAL 1 DAY, span * j, year(span), month(span), day(span), hour(span), minute(span), second(span)
≈ epoch(span), epoch(ts - ts2)
span > INTERVAL 30 DAY, span < INTERVAL 29 DAY, span IN (INTERVAL 0 DAY, INTERVAL 1 MONTH), span = INTERVAL 1 MONTH, span < INTERVAL 0 DAY, ts - ts2 < INTERVAL 36 HOUR, ts - ts2 BETWEEN -span AND span
