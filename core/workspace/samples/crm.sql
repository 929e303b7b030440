CREATE TABLE tenant (id INTEGER PRIMARY KEY, name TEXT NOT NULL, provider TEXT NOT NULL);
CREATE TABLE country (code VARCHAR(2) PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE product (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price NUMERIC(8,2) NOT NULL);
CREATE TABLE customer (
    id INTEGER PRIMARY KEY,
    tenant_id INTEGER NOT NULL REFERENCES tenant,
    number INTEGER NOT NULL UNIQUE,
    name TEXT NOT NULL,
    country VARCHAR(2) REFERENCES country
);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customer, placed_on DATE NOT NULL);
CREATE TABLE order_line (
    id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL REFERENCES orders,
    product_id INTEGER NOT NULL REFERENCES product,
    quantity INTEGER NOT NULL
);
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE INDEX order_line_by_order ON order_line (order_id);

CREATE TEMP TABLE number AS
WITH RECURSIVE counting (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 6000) SELECT n FROM counting;

INSERT INTO tenant VALUES (1, 'Aurora Foods', 'Nordic Cloud'), (2, 'Birch Outdoor', 'Nordic Cloud'),
    (3, 'Canal Bikes', 'Delta Hosting'), (4, 'Dune Books', 'Delta Hosting');
INSERT INTO country VALUES ('DE', 'Germany'), ('NL', 'Netherlands'), ('NO', 'Norway');
INSERT INTO product SELECT n, 'Product ' || n, 4.5 + n % 40 FROM number WHERE n <= 120;
INSERT INTO customer
SELECT n, 1 + n % 7 % 4, 123400 + n, 'Customer ' || n, substr('DENLNO', 1 + n % 3 * 2, 2) FROM number WHERE n <= 500;
INSERT INTO orders SELECT n, 1 + n * 37 % 500, date('now', '-' || (n % 700) || ' days') FROM number WHERE n <= 2000;
INSERT INTO order_line SELECT n, (n + 2) / 3, 1 + n * 11 % 119, 1 + n % 4 FROM number;
