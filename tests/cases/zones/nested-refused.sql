-- Each of these would read a zoned timestamp inside a list or a struct as UTC.
SELECT list_transform(l, x -> hour(x)) FROM visits
SELECT [hour(x) FOR x IN l] FROM visits
SELECT list_contains(l, TIMESTAMP '2024-03-31 12:00') FROM visits
SELECT l = [TIMESTAMP '2024-03-31 12:00'] FROM visits
SELECT CAST(l AS DATE[]) FROM visits
SELECT CAST(s AS VARCHAR) FROM visits
SELECT CAST(['2024-03-31 12:00'] AS TIMESTAMPTZ[]) FROM visits
SELECT hour(COLUMNS('t')) FROM visits
SELECT generate_series(t, t + INTERVAL 2 DAY, INTERVAL 1 DAY) FROM visits
