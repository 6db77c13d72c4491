-- With `min_group = 5` on `people`: after ==> are the numbers of rows that are shown, and that are suppressed.
SELECT city, avg(salary) AS pay FROM people JOIN events USING (id) GROUP BY city ==> 3 1
SELECT avg(salary), (SELECT avg(salary) FROM people WHERE salary > 7500000000) FROM people ==> 0 1
SELECT count(*), (SELECT avg(salary) FROM people WHERE city = 'Aston') FROM people ==> 1 0
SELECT avg(salary) FILTER (WHERE salary > 7500000000) FROM people ==> 0 1
SELECT sum(CASE WHEN salary > 7500000000 THEN salary ELSE 0 END) FROM people ==> 0 1
SELECT max(pay) FROM (SELECT city, avg(salary) AS pay FROM people GROUP BY city) ==> 0 1
SELECT min(pay) FROM (SELECT city, avg(salary) AS pay FROM people GROUP BY city) ==> 1 0
SELECT city, sum(pay) FROM (SELECT city, avg(salary) AS pay FROM people GROUP BY city) CROSS JOIN range(9) GROUP BY city ==> 3 1
SELECT sum(n) FROM (SELECT city, count(*) AS n FROM people GROUP BY city) ==> 1 0
SELECT city, lead(avg(salary)) OVER (ORDER BY city) FROM people GROUP BY city ==> 2 2
SELECT city, sum(salary) FROM (FROM people UNION ALL FROM people UNION ALL FROM people UNION ALL FROM people UNION ALL FROM people) GROUP BY city ==> 3 1
SELECT kind, sum(amount) FROM events WHERE id IN (SELECT id FROM people WHERE salary > 7500000000) GROUP BY 1 ==> 0 2
SELECT count(*) FROM people WHERE salary < (SELECT avg(salary) FROM people) ==> 1 0
