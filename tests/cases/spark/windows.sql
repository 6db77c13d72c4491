row_number() OVER (PARTITION BY g ORDER BY x DESC, id), rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w
ntile(7) OVER u, lag(s) OVER u, lead(i, 2, -1) OVER u, lag(i IGNORE NULLS) OVER u, lag(i, 0) OVER u
first_value(s) OVER u, last_value(i IGNORE NULLS) OVER u, nth_value(i, 3) OVER u, last_value(j) OVER w
sum(b) OVER w, count(*) OVER w, max(x) OVER u, sum(m) OVER (PARTITION BY g), count(DISTINCT s) OVER (PARTITION BY g), median(m) OVER (PARTITION BY g)
sum(i) OVER (u ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING), min(s) OVER (u ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING), count(*) FILTER (WHERE flag) OVER u, sum(i) FILTER (WHERE flag) OVER u
≈ avg(j) OVER (u ROWS 6 PRECEDING), stddev(j) OVER u, median(j) OVER (u ROWS 3 PRECEDING)
sum(i) OVER (w RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY j DESC RANGE 3 PRECEDING)
count(*) OVER (ORDER BY d RANGE INTERVAL 6 DAY PRECEDING), count(*) OVER (ORDER BY d RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY ts RANGE INTERVAL 1 HOUR PRECEDING)
