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
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (0, '2020-01-01 00:00:00', 1577836800, 9223372036854775807, 1.23456, 3.00000000000000044408e-01, 2, '', X'', CAST(x'7B2261223A20312E31302C20202261223A322C2022C3A9223A3165327D' AS TEXT), '550e8400-e29b-41d4-a716-446655440000', 1, '007', '%s :x ?');
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (1, '2020-01-02T03:04:05', 1577836800123, -9223372036854775808, 9007199254740993, 9e999, 'true', CAST(x'6E756C00696E73696465' AS TEXT), X'00FF0D0A1A', 'null', X'550E8400E29B41D4A716446655440000', 1.0, 'NULL', '\N');
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (2, '2020-06-01T08:00:00+02:00', 2458849.5, 9007199254740993, 'n/a', -9e999, -1, CAST(x'63720D63726C660D0A6C660A746162092271222C20277327205C20' AS TEXT), 'text in a blob column', 'not json', 'ABCDEF', '1', ' padded ', '=1+1');
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (3, '2020-06-01T08:00:00.123456789Z', '0000-00-00 00:00:00', 'text in an integer column', 0.1, 4.94065645841247e-324, 0, CAST(x'EFBBBFF09F98802065CC8120C3A920E280A8' AS TEXT), 42, '[]', '', X'31', '', '');
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (4, '2020-02-29', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (5, '2020-12-31 23:59:59.999', '31/12/2020', 1.5, -0.005, 1.79769313486231562234e+308, 1, CAST(x'FF41C3' AS TEXT), X'000000', '"text"', NULL, 0.0, 'x', 'x');
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (6, '2999-01-01 00:00:00', NULL, 6, 6, 6.0, 1, 'future: stays', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO every_type ("id", "created_at", "other_time", "big", "price", "dbl", "flag", "txt", "bin", "doc", "uid", "untyped", "order", "a %:b ""c") VALUES (7, NULL, NULL, 7, 7, 7.0, 1, 'no date: stays', NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO line ("id", "order_id", "item") VALUES (1, 1, 'item 1');
INSERT INTO line ("id", "order_id", "item") VALUES (2, 1, 'item 2');
INSERT INTO line ("id", "order_id", "item") VALUES (3, 2, 'item 3');
INSERT INTO line ("id", "order_id", "item") VALUES (4, 2, 'item 4');
INSERT INTO line ("id", "order_id", "item") VALUES (5, 3, 'item 5');
INSERT INTO line ("id", "order_id", "item") VALUES (6, 3, 'item 6');
INSERT INTO line ("id", "order_id", "item") VALUES (7, 4, 'item 7');
INSERT INTO line ("id", "order_id", "item") VALUES (8, 4, 'item 8');
INSERT INTO line ("id", "order_id", "item") VALUES (9, 5, 'item 9');
INSERT INTO line ("id", "order_id", "item") VALUES (10, 5, 'item 10');
INSERT INTO line ("id", "order_id", "item") VALUES (11, 6, 'item 11');
INSERT INTO line ("id", "order_id", "item") VALUES (12, 6, 'item 12');
INSERT INTO line ("id", "order_id", "item") VALUES (13, 7, 'item 13');
INSERT INTO line ("id", "order_id", "item") VALUES (14, 7, 'item 14');
INSERT INTO line ("id", "order_id", "item") VALUES (15, 8, 'item 15');
INSERT INTO line ("id", "order_id", "item") VALUES (16, 8, 'item 16');
INSERT INTO line ("id", "order_id", "item") VALUES (17, 9, 'item 17');
INSERT INTO line ("id", "order_id", "item") VALUES (18, 9, 'item 18');
INSERT INTO line ("id", "order_id", "item") VALUES (19, 10, 'item 19');
INSERT INTO line ("id", "order_id", "item") VALUES (20, 10, 'item 20');
INSERT INTO line ("id", "order_id", "item") VALUES (21, 11, 'item 21');
INSERT INTO line ("id", "order_id", "item") VALUES (22, 11, 'item 22');
INSERT INTO line ("id", "order_id", "item") VALUES (23, 12, 'item 23');
INSERT INTO line ("id", "order_id", "item") VALUES (24, 12, 'item 24');
INSERT INTO line ("id", "order_id", "item") VALUES (25, 13, 'item 25');
INSERT INTO line ("id", "order_id", "item") VALUES (26, 13, 'item 26');
INSERT INTO line ("id", "order_id", "item") VALUES (27, 14, 'item 27');
INSERT INTO line ("id", "order_id", "item") VALUES (28, 14, 'item 28');
INSERT INTO line ("id", "order_id", "item") VALUES (29, 15, 'item 29');
INSERT INTO line ("id", "order_id", "item") VALUES (30, 15, 'item 30');
INSERT INTO line ("id", "order_id", "item") VALUES (31, 16, 'item 31');
INSERT INTO line ("id", "order_id", "item") VALUES (32, 16, 'item 32');
INSERT INTO line ("id", "order_id", "item") VALUES (33, 17, 'item 33');
INSERT INTO line ("id", "order_id", "item") VALUES (34, 17, 'item 34');
INSERT INTO line ("id", "order_id", "item") VALUES (35, 18, 'item 35');
INSERT INTO line ("id", "order_id", "item") VALUES (36, 18, 'item 36');
INSERT INTO line ("id", "order_id", "item") VALUES (37, 19, 'item 37');
INSERT INTO line ("id", "order_id", "item") VALUES (38, 19, 'item 38');
INSERT INTO line ("id", "order_id", "item") VALUES (39, 20, 'item 39');
INSERT INTO line ("id", "order_id", "item") VALUES (40, 20, 'item 40');
INSERT INTO line ("id", "order_id", "item") VALUES (41, 21, 'item 41');
INSERT INTO line ("id", "order_id", "item") VALUES (42, 21, 'item 42');
INSERT INTO line ("id", "order_id", "item") VALUES (43, 22, 'item 43');
INSERT INTO line ("id", "order_id", "item") VALUES (44, 22, 'item 44');
INSERT INTO line ("id", "order_id", "item") VALUES (45, 23, 'item 45');
INSERT INTO line ("id", "order_id", "item") VALUES (46, 23, 'item 46');
INSERT INTO line ("id", "order_id", "item") VALUES (47, 24, 'item 47');
INSERT INTO line ("id", "order_id", "item") VALUES (48, 24, 'item 48');
INSERT INTO orders ("id", "status", "total") VALUES (1, 'done', 1.25);
INSERT INTO orders ("id", "status", "total") VALUES (2, 'done', 2.25);
INSERT INTO orders ("id", "status", "total") VALUES (3, 'done', 3.25);
INSERT INTO orders ("id", "status", "total") VALUES (4, 'open', 4.25);
INSERT INTO orders ("id", "status", "total") VALUES (5, 'done', 5.25);
INSERT INTO orders ("id", "status", "total") VALUES (6, 'done', 6.25);
INSERT INTO orders ("id", "status", "total") VALUES (7, 'done', 7.25);
INSERT INTO orders ("id", "status", "total") VALUES (8, 'open', 8.25);
INSERT INTO orders ("id", "status", "total") VALUES (9, 'done', 9.25);
INSERT INTO orders ("id", "status", "total") VALUES (10, 'done', 10.25);
INSERT INTO orders ("id", "status", "total") VALUES (11, 'done', 11.25);
INSERT INTO orders ("id", "status", "total") VALUES (12, 'open', 12.25);
INSERT INTO orders ("id", "status", "total") VALUES (13, 'done', 13.25);
INSERT INTO orders ("id", "status", "total") VALUES (14, 'done', 14.25);
INSERT INTO orders ("id", "status", "total") VALUES (15, 'done', 15.25);
INSERT INTO orders ("id", "status", "total") VALUES (16, 'open', 16.25);
INSERT INTO orders ("id", "status", "total") VALUES (17, 'done', 17.25);
INSERT INTO orders ("id", "status", "total") VALUES (18, 'done', 18.25);
INSERT INTO orders ("id", "status", "total") VALUES (19, 'done', 19.25);
INSERT INTO orders ("id", "status", "total") VALUES (20, 'open', 20.25);
INSERT INTO orders ("id", "status", "total") VALUES (21, 'done', 21.25);
INSERT INTO orders ("id", "status", "total") VALUES (22, 'done', 22.25);
INSERT INTO orders ("id", "status", "total") VALUES (23, 'done', 23.25);
INSERT INTO orders ("id", "status", "total") VALUES (24, 'open', 24.25);
INSERT INTO remark ("id", "order_id", "body") VALUES (1, 3, 'remark 1');
INSERT INTO remark ("id", "order_id", "body") VALUES (2, 6, 'remark 2');
INSERT INTO remark ("id", "order_id", "body") VALUES (3, 9, 'remark 3');
INSERT INTO remark ("id", "order_id", "body") VALUES (4, 12, 'remark 4');
INSERT INTO remark ("id", "order_id", "body") VALUES (5, 15, 'remark 5');
INSERT INTO remark ("id", "order_id", "body") VALUES (6, 18, 'remark 6');
INSERT INTO remark ("id", "order_id", "body") VALUES (7, 21, 'remark 7');
INSERT INTO remark ("id", "order_id", "body") VALUES (8, 24, 'remark 8');
INSERT INTO staged ("position", "body") VALUES (1, 'twin');
INSERT INTO staged ("position", "body") VALUES (1, 'twin');
INSERT INTO staged ("position", "body") VALUES (2, NULL);
PRAGMA foreign_keys = ON;
