CREATE TABLE setting (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE app_user (id INTEGER PRIMARY KEY, login TEXT NOT NULL UNIQUE);
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT NOT NULL);
CREATE TABLE product (id INTEGER PRIMARY KEY, sku TEXT NOT NULL UNIQUE, price NUMERIC NOT NULL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    customer_id INTEGER NOT NULL REFERENCES customer,
    placed_at DATETIME NOT NULL
);
CREATE TABLE order_line (
    id INTEGER PRIMARY KEY,
    order_id INTEGER NOT NULL REFERENCES orders,
    product_id INTEGER NOT NULL REFERENCES product,
    quantity INTEGER NOT NULL
);
CREATE TABLE import_batch (id INTEGER PRIMARY KEY, file TEXT NOT NULL, sealed BOOLEAN NOT NULL);
CREATE TABLE import_row (id INTEGER PRIMARY KEY, batch_id INTEGER NOT NULL REFERENCES import_batch, raw TEXT);
CREATE TABLE import_error (id INTEGER PRIMARY KEY, message TEXT NOT NULL);
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE INDEX order_line_by_order ON order_line (order_id);
CREATE INDEX order_line_by_product ON order_line (product_id);
CREATE INDEX import_row_by_batch ON import_row (batch_id);

CREATE TEMP TABLE number AS
WITH RECURSIVE counting (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 24000) SELECT n FROM counting;

INSERT INTO setting VALUES ('currency', 'EUR'), ('environment', 'staging');
INSERT INTO app_user SELECT n, 'tester' || n FROM number WHERE n <= 6;
INSERT INTO customer SELECT n, 'Customer ' || n, substr('DENLFRGBSE', 1 + n % 5 * 2, 2) FROM number WHERE n <= 1200;
INSERT INTO product SELECT n, printf('SKU-%04d', n), 4.5 + n % 90 FROM number WHERE n <= 340;
INSERT INTO orders SELECT n, 1 + n * 7 % 1200, datetime('now', -n || ' hours') FROM number WHERE n <= 6150;
INSERT INTO order_line SELECT n, 1 + n % 6150, 1 + n * 13 % 340, 1 + n % 4 FROM number WHERE n <= 23870;
INSERT INTO import_batch SELECT n, printf('supplier-%02d.csv', n), n = 12 FROM number WHERE n <= 12;
INSERT INTO import_row SELECT n, 1 + n % 12, printf('SKU-%04d;%d', n % 340, n % 50) FROM number WHERE n <= 8412;
INSERT INTO import_error SELECT n, 'Unknown unit in line ' || (n * 31) FROM number WHERE n <= 57;

-- So that the demo has an error to show.
CREATE TRIGGER keep_sealed BEFORE DELETE ON import_batch WHEN old.sealed
BEGIN SELECT RAISE(ABORT, 'batch 12 is sealed and cannot be deleted'); END;
