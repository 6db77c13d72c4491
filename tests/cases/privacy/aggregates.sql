-- Queries whose values must stay out of the site, where `people` publishes only aggregates.
-- After ==> are the marks that no file may hold. {} is where a filter by a free input goes, which must stop the build.

-- In a subquery
SELECT count(DISTINCT email) AS n FROM events WHERE {} AND email IN (SELECT email FROM events GROUP BY email HAVING count(*) > 5) ==> email

-- Compared with a subquery
SELECT city, count(*) AS n FROM people WHERE {} AND salary > (SELECT avg(salary) FROM people) GROUP BY city ==> salary

-- Joined to a subquery
SELECT kind, sum(n) AS n FROM events JOIN (SELECT email, count(*) AS n FROM events GROUP BY 1) USING (email) WHERE {} GROUP BY kind ==> email

-- A cohort
CREATE TABLE firsts AS SELECT email, min(kind) AS k FROM events GROUP BY email; SELECT k, count(DISTINCT email) AS n FROM firsts WHERE {} GROUP BY k ==> email

-- Distinct rows
CREATE TABLE u AS SELECT DISTINCT * FROM people; SELECT median(salary) AS m, count(DISTINCT email) AS n FROM u WHERE {} ==> email salary

-- One value of each id
CREATE TABLE u AS SELECT id, max(email) AS e FROM people GROUP BY id; SELECT count(DISTINCT e) AS n FROM u WHERE {} ==> email

-- A hashed key
SELECT md5(email) AS who, count(*) AS n FROM events WHERE {} GROUP BY email ==> email
