CREATE TABLE price_list (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE price (
    id INTEGER PRIMARY KEY,
    list_id INTEGER NOT NULL REFERENCES price_list,
    sku TEXT NOT NULL,
    net NUMERIC NOT NULL
);

CREATE TEMP TABLE number AS
WITH RECURSIVE counting (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 1200) SELECT n FROM counting;

INSERT INTO price_list VALUES (1, 'Retail'), (2, 'Trade'), (3, 'Staff');
INSERT INTO price
SELECT n, CASE WHEN n <= 626 THEN 1 WHEN n <= 1038 THEN 2 ELSE 3 END, printf('SKU-%04d', 1 + (n - 1) % 626), 4.5 + n * 7 % 190
FROM number;
