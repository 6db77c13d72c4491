-- Queries whose values must stay out of the site, where `people` may publish rows.
-- After ==> are the marks that no file may hold. {} is where a filter by a free input goes, which must stop the build.

-- NOT IN
SELECT email, city FROM people WHERE {} AND id NOT IN (SELECT id FROM people WHERE consent = 'no') ==> opted_out

-- NOT EXISTS
SELECT email, city FROM people WHERE {} AND NOT EXISTS (FROM people AS o WHERE o.id = people.id AND o.consent = 'no') ==> opted_out

-- A function that Spark lacks
SELECT email, city FROM people WHERE {} AND strip_accents(consent) = 'yes' ==> opted_out

-- A hash in a statement that runs as written
SELECT md5(email) AS who FROM people AS p(i) WHERE {} ==> email

-- A hash that Spark lacks
CREATE TABLE masked AS SELECT hash(email) AS who FROM people; SELECT who FROM masked WHERE {} ==> email
