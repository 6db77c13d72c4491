-- After table 3 of André Kohn's thesis. Each window's order is made unique, so that there is one right answer.

-- a1
SELECT l_suppkey, sum(l_extendedprice) AS total, count(l_extendedprice) AS n, var_samp(l_extendedprice) AS spread
FROM lineitem GROUP BY l_suppkey ORDER BY ALL;

-- a2
SELECT l_suppkey, sum(l_extendedprice) AS total, count(l_extendedprice) AS n, var_samp(l_extendedprice) AS spread,
  quantile_disc(l_extendedprice, 0.5) AS middle
FROM lineitem GROUP BY l_suppkey ORDER BY ALL;

-- a3
SELECT l_suppkey, count(l_extendedprice) AS n, count(DISTINCT l_extendedprice) AS prices
FROM lineitem GROUP BY l_suppkey ORDER BY ALL;

-- a4
SELECT l_suppkey, quantile_cont(l_extendedprice, 0.5) AS middle FROM lineitem GROUP BY l_suppkey ORDER BY ALL;

-- a5
SELECT l_suppkey, quantile_cont(l_extendedprice, 0.5) AS middle, quantile_cont(l_extendedprice, 0.99) AS high
FROM lineitem GROUP BY l_suppkey ORDER BY ALL;

-- a6
SELECT l_suppkey, quantile_disc(l_extendedprice, 0.5) AS middle, quantile_disc(l_extendedprice, 0.99) AS high,
  quantile_disc(l_quantity, 0.5) AS middle_quantity, quantile_disc(l_quantity, 0.9) AS high_quantity
FROM lineitem GROUP BY l_suppkey ORDER BY ALL;

-- a7
SELECT l_linenumber, median(l_extendedprice) AS middle, median(l_quantity) AS middle_quantity
FROM lineitem GROUP BY l_linenumber ORDER BY ALL;

-- a8
SELECT l_suppkey, l_linenumber, sum(l_quantity) AS quantity
FROM lineitem GROUP BY GROUPING SETS ((l_suppkey, l_linenumber), (l_suppkey), (l_linenumber)) ORDER BY ALL;

-- a9
SELECT l_suppkey, l_linestatus, l_linenumber, sum(l_quantity) AS quantity
FROM lineitem
GROUP BY GROUPING SETS (
  (l_suppkey, l_linestatus, l_linenumber), (l_suppkey, l_linestatus), (l_suppkey, l_linenumber), (l_linenumber))
ORDER BY ALL;

-- a10
SELECT l_suppkey, l_linenumber, quantile_cont(l_quantity, 0.5) AS middle
FROM lineitem GROUP BY GROUPING SETS ((l_suppkey, l_linenumber), (l_suppkey)) ORDER BY ALL;

-- a11
SELECT l_suppkey, l_linestatus, l_linenumber, quantile_disc(l_quantity, 0.5) AS middle
FROM lineitem
GROUP BY GROUPING SETS ((l_suppkey, l_linestatus, l_linenumber), (l_suppkey, l_linestatus), (l_suppkey))
ORDER BY ALL;

-- a12
SELECT l_suppkey, l_linenumber, median(l_quantity) AS middle
FROM lineitem GROUP BY GROUPING SETS ((l_suppkey, l_linenumber), (l_suppkey), (l_linenumber)) ORDER BY ALL;

-- a13
SELECT l_orderkey, l_linenumber, lead(l_quantity) OVER received AS later, lag(l_quantity) OVER received AS earlier
FROM lineitem
WINDOW received AS (PARTITION BY l_suppkey ORDER BY l_receiptdate, l_orderkey, l_linenumber)
ORDER BY l_orderkey, l_linenumber;

-- a14
SELECT l_orderkey, l_linenumber, lead(l_quantity) OVER received AS later, lag(l_quantity) OVER received AS earlier,
  sum(l_quantity) OVER (PARTITION BY l_suppkey ORDER BY l_shipdate, l_orderkey, l_linenumber) AS running
FROM lineitem
WINDOW received AS (PARTITION BY l_suppkey ORDER BY l_receiptdate, l_orderkey, l_linenumber)
ORDER BY l_orderkey, l_linenumber;

-- a15
SELECT l_orderkey, l_linenumber,
  sum(l_quantity) OVER (PARTITION BY l_linenumber ORDER BY l_shipdate, l_orderkey) AS running
FROM lineitem ORDER BY l_orderkey, l_linenumber;

-- a16
SELECT l_suppkey, median(abs(l_extendedprice - middle)) AS deviation
FROM (SELECT l_suppkey, l_extendedprice, median(l_extendedprice) OVER (PARTITION BY l_suppkey) AS middle FROM lineitem)
GROUP BY l_suppkey ORDER BY ALL;

-- a17
SELECT median(quantity) AS middle FROM (SELECT sum(l_quantity) AS quantity FROM lineitem GROUP BY l_suppkey);

-- a18
SELECT l_suppkey, sum(pow(later - l_quantity, 2)) / count(*) AS successive_difference
FROM (
  SELECT l_suppkey, l_quantity,
    lead(l_quantity) OVER (PARTITION BY l_suppkey ORDER BY l_shipdate, l_orderkey, l_linenumber) AS later
  FROM lineitem)
GROUP BY l_suppkey ORDER BY ALL;
