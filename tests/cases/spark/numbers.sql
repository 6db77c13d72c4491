-- One expression a line, over the table `awkward`. After `≈`, the last digits of a float may differ.
i + j, i - j, i * j, -i, +i, i + b2, add(i, j), t + t2, u + 1, ub + 1, h + i, h - h, -h
m + m2, m - m2, m * m2, m * i, m + 0.005, w + w, w - m, w * 1.5, -m, m * m2 * 0.25
x + y, x - y, x * y, f + f, f * f, f * x, -x
i / j, b / j, m / m2, w / m, x / y, x / 2, x / 0, f / f, 1 / x
i // j, b // j, (b::HUGEINT * 4) // j, x // y, m // m2
i % j, b % j, h % j, m % m2, x % y, f % f, mod(i, 3), fmod(i, 3), fdiv(i, 3)
abs(i), abs(x), abs(m), abs(h), sign(i), sign(x), sign(m), sign(h)
floor(x), ceil(x), floor(f), floor(m), ceil(m), ceil(w), floor(i), floor(i / 100) * 100
trunc(x), trunc(m), trunc(i)
round(x), round(f), round(m), round(i), round(w), round(h)
round(x, 1), round(x, 2), round(x, -1), round(x, 15), round(f, 1), round(f, 2)
round(m, 1), round(m, 5), round(m, -1), round(w, 3), round(i, 1), round(i, -1)
sqrt(abs(x)), isnan(x), isinf(x), isfinite(x), isnan(f), isfinite(i), radians(x), degrees(x)
≈ cbrt(x), exp(y), pow(x, y), i ** 2, pow(y, 0.5), h / 3
≈ ln(p), log(p), log10(p), log2(p), log(2, p), log(3, p)
floor(log10(p)), floor(log2(p)), ceil(log2(p)), ceil(ln(p) / ln(1.02))
≈ sin(j), cos(j), tan(j), asin(j / 100), acos(j / 100), atan(x)
i & j, i | j, xor(i, j), b & 255, ~i, ~t, bit_count(i), bit_count(b), bit_count(t)
abs(i)::BIGINT << (abs(j) % 20), i >> j, b >> j, t >> t2, 1::BIGINT << abs(j % 63)
least(i, j), greatest(i, j, 0), least(x, y), greatest(x, y), greatest(m, i), least(s, r), greatest(d, e), least(i)
i = j, i <> j, i < j, x = y, x <> y, x < y, x >= y, x > 5, x != 3, m = i, w > m, m < x, b = x, h > b, f = x, f < 0.1
i IS DISTINCT FROM j, x IS NOT DISTINCT FROM y, i IS NULL, x IS NOT NULL, flag IS TRUE, flag IS NOT FALSE
i BETWEEN j AND 7, x NOT BETWEEN 0 AND y, i IN (1, 2, 7), i NOT IN (1, NULL), i IN (j, 0)
x IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 'nan'::DOUBLE), m IN (0.5, 1)
NOT flag, flag AND i > 0, flag OR i > 0, flag > (i > 0), i * 0, i = NULL
CASE WHEN i > 0 THEN m WHEN flag THEN x END, CASE j WHEN 0 THEN 'zero' ELSE s END, if(flag, i, m)
coalesce(i, j, 0), ifnull(m, x), nullif(i, j), nullif(x, y), CASE WHEN j <> 0 THEN ln(abs(j)) > 1 END
CASE WHEN i > 2000000000 THEN error('never') ELSE i END
