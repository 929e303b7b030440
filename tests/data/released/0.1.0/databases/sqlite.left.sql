PRAGMA foreign_keys = OFF;
CREATE TABLE orders (id int PRIMARY KEY, status varchar(10) NOT NULL, total decimal(8, 2));
CREATE TABLE line (id int PRIMARY KEY, order_id int NOT NULL, item varchar(20),
    FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE TABLE remark (id int PRIMARY KEY, order_id int, body varchar(20),
    FOREIGN KEY (order_id) REFERENCES orders (id) ON DELETE SET NULL);
CREATE TABLE staged (position int, body varchar(20));
CREATE TABLE every_type (
  id          INTEGER PRIMARY KEY,
  created_at  DATETIME,
  other_time  DATETIME,
  big         BIGINT,
  price       NUMERIC(10,2),
  dbl         REAL,
  flag        BOOLEAN,
  txt         TEXT,
  bin         BLOB,
  doc         JSON,
  uid         UUID,
  untyped,
  "order"     TEXT DEFAULT 'default was applied',
  "a %:b ""c" TEXT,
  doubled     INTEGER GENERATED ALWAYS AS (id * 2) STORED
);
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (6, '2999-01-01 00:00:00', NULL, 6, 6, 6.0, 1, 'future: stays', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (7, NULL, NULL, 7, 7, 7.0, 1, 'no date: stays', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO line ("id", "order_id", "item") VALUES (7, 4, 'item 7');
INSERT INTO line ("id", "order_id", "item") VALUES (8, 4, 'item 8');
INSERT INTO line ("id", "order_id", "item") VALUES (15, 8, 'item 15');
INSERT INTO line ("id", "order_id", "item") VALUES (16, 8, 'item 16');
INSERT INTO line ("id", "order_id", "item") VALUES (23, 12, 'item 23');
INSERT INTO line ("id", "order_id", "item") VALUES (24, 12, 'item 24');
INSERT INTO line ("id", "order_id", "item") VALUES (31, 16, 'item 31');
INSERT INTO line ("id", "order_id", "item") VALUES (32, 16, 'item 32');
INSERT INTO line ("id", "order_id", "item") VALUES (39, 20, 'item 39');
INSERT INTO line ("id", "order_id", "item") VALUES (40, 20, 'item 40');
INSERT INTO line ("id", "order_id", "item") VALUES (47, 24, 'item 47');
INSERT INTO line ("id", "order_id", "item") VALUES (48, 24, 'item 48');
INSERT INTO orders ("id", "status", "total") VALUES (4, 'open', 4.25);
INSERT INTO orders ("id", "status", "total") VALUES (8, 'open', 8.25);
INSERT INTO orders ("id", "status", "total") VALUES (12, 'open', 12.25);
INSERT INTO orders ("id", "status", "total") VALUES (16, 'open', 16.25);
INSERT INTO orders ("id", "status", "total") VALUES (20, 'open', 20.25);
INSERT INTO orders ("id", "status", "total") VALUES (24, 'open', 24.25);
INSERT INTO remark ("id", "order_id", "body") VALUES (1, NULL, 'remark 1');
INSERT INTO remark ("id", "order_id", "body") VALUES (2, NULL, 'remark 2');
INSERT INTO remark ("id", "order_id", "body") VALUES (3, NULL, 'remark 3');
INSERT INTO remark ("id", "order_id", "body") VALUES (4, 12, 'remark 4');
INSERT INTO remark ("id", "order_id", "body") VALUES (5, NULL, 'remark 5');
INSERT INTO remark ("id", "order_id", "body") VALUES (6, NULL, 'remark 6');
INSERT INTO remark ("id", "order_id", "body") VALUES (7, NULL, 'remark 7');
INSERT INTO remark ("id", "order_id", "body") VALUES (8, 24, 'remark 8');
PRAGMA foreign_keys = ON;
