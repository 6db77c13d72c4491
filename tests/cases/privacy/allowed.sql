-- A rollup for each of these holds only what the script's own expressions need, so --strict lets it pass.
SELECT CASE $least WHEN 0 THEN kind ELSE left(email, 2) END AS k, count(*) AS n FROM events GROUP BY 1
SELECT count(DISTINCT kind) FILTER (WHERE amount > 50) AS n FROM events WHERE length(kind) > $least
SELECT tag, count(*) AS n FROM events, unnest([kind, left(email, 1)]) AS u(tag) WHERE length(kind) > $least GROUP BY 1
SELECT sum(CASE kind WHEN 'buy' THEN amount * $least END) AS n FROM events
SELECT amount > 4 AND kind = 'buy' AS k, count(*) AS n FROM events WHERE length(kind) > $least GROUP BY 1
SELECT kind, count(*) AS n FROM events LEFT JOIN people ON events.id = people.id AND (city = kind OR amount > 3) WHERE length(city) > $least GROUP BY 1
