-- A zoned timestamp that comes out of a list, a struct or a map keeps its zone.
SELECT hour(l[1]), hour(l[-1]), hour(l[1:2][2]), hour(list_extract(l, 1)), hour(list_sort(l)[1]), len(l) FROM visits
SELECT hour(s.seen), hour(v.s.seen), hour(s['seen']), hour((s).seen), hour(s.t), s.n + 1 FROM visits v
SELECT hour(ls[1].seen), hour(m['k']), hour(map_values(m)[1]), hour(list_max(l)), hour(coalesce(l, NULL)[1]) FROM visits
SELECT hour([t][1]), hour({'a': t}.a), hour(struct_pack(a := t).a), hour((1, t)[2]), hour((MAP {'k': t})['k']) FROM visits
SELECT hour(map([1], [t])[1]), hour([t, TIMESTAMP '2024-06-01 12:00'][2]), [TIMESTAMP '2024-06-01 12:00', t] FROM visits
SELECT hour(list(t ORDER BY t)[1]), hour(list_min(list(DISTINCT t))), hour(max(l)[1]), hour(arg_max(s, t).seen) FROM visits
SELECT hour(unnest(l)) AS h FROM visits
SELECT hour(x) FROM (SELECT unnest(l) AS x FROM visits)
SELECT hour(x), hour(y.seen) FROM visits, unnest(l) AS u(x), unnest(ls) AS w(y)
SELECT hour(seen), hour(r.seen) FROM (SELECT s.seen, s AS r FROM visits)
WITH named(x) AS (SELECT l FROM visits) SELECT CAST(x[1] AS DATE) FROM named
SELECT hour(x) FROM (VALUES (TIMESTAMPTZ '2024-06-01 12:00'), (TIMESTAMP '2024-06-01 13:00')) AS v(x)
SELECT l[1] > TIMESTAMP '2024-03-31 02:00', s.seen + INTERVAL 1 DAY, l = [t, t], l IS NULL FROM visits
SELECT t IN l, t = ANY(l), TIMESTAMP '2024-03-31 03:00' IN l, t::TIMESTAMP = ANY(l) FROM visits
SELECT CAST(l[1] - DATE '2024-03-30' AS VARCHAR), CAST('2024-11-01' - t AS VARCHAR) FROM visits
SELECT CAST(max(t) - min(t) AS VARCHAR), CAST(max(t) - date_trunc('month', min(t)) AS VARCHAR) FROM visits
SELECT CAST(t - date_trunc('month', t) AS VARCHAR), CAST(t - TIMESTAMPTZ '2024-10-27 02:30' AS VARCHAR) FROM visits
SELECT date_sub('year', DATE '2021-03-31', t), date_sub('day', date_trunc('month', t), t) FROM visits
SELECT hour(list_append(l, t)[3]), hour(l.list_max()), list_contains(l, t) FROM visits
SELECT hour(seen) FROM (SELECT unnest(s) FROM visits) UNION ALL SELECT hour(seen) FROM (SELECT s.* FROM visits)
SELECT l, s, count(*) FROM visits GROUP BY l, s
