CREATE DOMAIN public.awkward_code AS character varying(5)
	CONSTRAINT awkward_code_check CHECK (((VALUE)::text <> 'bad'::text));
CREATE TYPE public.awkward_mood AS ENUM (
    'z',
    'a',
    'with, comma',
    ''
);
CREATE TYPE public.awkward_pair AS (
	n integer,
	s text
);
CREATE TABLE public.every_type (
    id integer NOT NULL,
    created_at timestamp with time zone,
    naive timestamp without time zone,
    day date,
    clock time without time zone,
    clock_tz time with time zone,
    span interval,
    big bigint,
    num numeric,
    flt real,
    dbl double precision,
    cash money,
    flag boolean,
    txt text,
    padded character(5),
    bin bytea,
    bits bit varying(12),
    doc json,
    docb jsonb,
    ints integer[],
    texts text[],
    mood public.awkward_mood,
    moods public.awkward_mood[],
    code public.awkward_code,
    pair public.awkward_pair,
    period tstzrange,
    ranges int4multirange,
    uid uuid,
    addr inet,
    pt point,
    words tsvector,
    markup xml,
    "order" text DEFAULT 'default was applied'::text,
    "a %:b ""c" text,
    doubled integer GENERATED ALWAYS AS ((id * 2)) STORED
);
ALTER TABLE public.every_type ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.every_type_id_seq
    START WITH 100
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.line (
    id integer NOT NULL,
    order_id integer NOT NULL,
    item character varying(20)
);
CREATE TABLE public.orders (
    id integer NOT NULL,
    status character varying(10) NOT NULL,
    total numeric(8,2)
);
CREATE TABLE public.remark (
    id integer NOT NULL,
    order_id integer,
    body character varying(20)
);
CREATE TABLE public.staged (
    "position" integer,
    body character varying(20)
);
INSERT INTO public.every_type OVERRIDING SYSTEM VALUE VALUES
	(0, '2020-01-01 00:00:00.000001+00', 'infinity', '0044-03-15 BC', '24:00:00', '12:00:00+05:45', '1 year 1 mon', 9223372036854775807, 1.500, 0.1, 0.30000000000000004, '$1.25', true, '', 'ab   ', '\x', B'0010', '{"b":1,  "a":1.10, "a":1e2}', '{"n": 0.12345678901234567890123}', '[0:1]={1,2}', '{NULL,"NULL","","a,b"}', '', '{a,"with, comma"}', '007', '(,)', 'empty', '{[1,3),[5,)}', '550e8400-e29b-41d4-a716-446655440000', '10.0.0.1/8', '(0.1,-2)', '''a'':1A ''b'':2', '<a  b="1"/>', '007', '%s :x $1', DEFAULT),
	(1, '-infinity', '12020-01-01 00:00:00', 'infinity', '00:00:00.000001', '24:00:00-15:59', '-1 mons +2 days -03:00:00.000001', -9223372036854775808, 'NaN', 'NaN', '-0', '-$0.01', false, 'crcrlf
lf
tab	"q", ''s'' \ ', '     ', '\x00ff0d0a1a', B'', 'null', 'null', '{{1,NULL},{3,4}}', '{}', 'with, comma', '{}', '', '(1,"")', '[-infinity,infinity]', '{}', '00000000-0000-0000-0000-000000000000', '::ffff:1.2.3.4', '(NaN,Infinity)', '', 'text <b/> fragment', 'NULL', '\N', DEFAULT),
	(2, '2020-10-25 00:30:00+00', '2020-03-29 02:30:00', '2020-02-29', '23:59:59.999999', '00:00:00+00', '36:00:00', 9007199254740993, 123456789012345678901234567890.000000000000000000001, '-Infinity', 5e-324, '$0.00', true, '﻿😀 é é  ', 'abcde', '\x5c78', B'111111111111', '"\u0000"', '"text"', '{}', '{"\\","\""}', 'z', '{NULL}', 'abcde', '(2,"x,y")', '(,)', NULL, NULL, NULL, NULL, NULL, NULL, ' padded ', '=1+1', DEFAULT),
	(3, '2020-10-25 01:30:00+00', NULL, NULL, NULL, NULL, NULL, NULL, 'Infinity', NULL, NULL, NULL, NULL, '\.', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '', NULL, DEFAULT),
	(4, '2020-12-31 23:59:59.999999+00', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, DEFAULT),
	(5, 'infinity', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'future: stays', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, DEFAULT),
	(6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'no date: stays', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, DEFAULT);
INSERT INTO public.line VALUES
	(1, 1, 'item 1'),
	(2, 1, 'item 2'),
	(3, 2, 'item 3'),
	(4, 2, 'item 4'),
	(5, 3, 'item 5'),
	(6, 3, 'item 6'),
	(7, 4, 'item 7'),
	(8, 4, 'item 8'),
	(9, 5, 'item 9'),
	(10, 5, 'item 10'),
	(11, 6, 'item 11'),
	(12, 6, 'item 12'),
	(13, 7, 'item 13'),
	(14, 7, 'item 14'),
	(15, 8, 'item 15'),
	(16, 8, 'item 16'),
	(17, 9, 'item 17'),
	(18, 9, 'item 18'),
	(19, 10, 'item 19'),
	(20, 10, 'item 20'),
	(21, 11, 'item 21'),
	(22, 11, 'item 22'),
	(23, 12, 'item 23'),
	(24, 12, 'item 24'),
	(25, 13, 'item 25'),
	(26, 13, 'item 26'),
	(27, 14, 'item 27'),
	(28, 14, 'item 28'),
	(29, 15, 'item 29'),
	(30, 15, 'item 30'),
	(31, 16, 'item 31'),
	(32, 16, 'item 32'),
	(33, 17, 'item 33'),
	(34, 17, 'item 34'),
	(35, 18, 'item 35'),
	(36, 18, 'item 36'),
	(37, 19, 'item 37'),
	(38, 19, 'item 38'),
	(39, 20, 'item 39'),
	(40, 20, 'item 40'),
	(41, 21, 'item 41'),
	(42, 21, 'item 42'),
	(43, 22, 'item 43'),
	(44, 22, 'item 44'),
	(45, 23, 'item 45'),
	(46, 23, 'item 46'),
	(47, 24, 'item 47'),
	(48, 24, 'item 48');
INSERT INTO public.orders VALUES
	(1, 'done', 1.25),
	(2, 'done', 2.25),
	(3, 'done', 3.25),
	(4, 'open', 4.25),
	(5, 'done', 5.25),
	(6, 'done', 6.25),
	(7, 'done', 7.25),
	(8, 'open', 8.25),
	(9, 'done', 9.25),
	(10, 'done', 10.25),
	(11, 'done', 11.25),
	(12, 'open', 12.25),
	(13, 'done', 13.25),
	(14, 'done', 14.25),
	(15, 'done', 15.25),
	(16, 'open', 16.25),
	(17, 'done', 17.25),
	(18, 'done', 18.25),
	(19, 'done', 19.25),
	(20, 'open', 20.25),
	(21, 'done', 21.25),
	(22, 'done', 22.25),
	(23, 'done', 23.25),
	(24, 'open', 24.25);
INSERT INTO public.remark VALUES
	(1, 3, 'remark 1'),
	(2, 6, 'remark 2'),
	(3, 9, 'remark 3'),
	(4, 12, 'remark 4'),
	(5, 15, 'remark 5'),
	(6, 18, 'remark 6'),
	(7, 21, 'remark 7'),
	(8, 24, 'remark 8');
INSERT INTO public.staged VALUES
	(1, 'twin'),
	(1, 'twin'),
	(2, NULL);
SELECT pg_catalog.setval('public.every_type_id_seq', 100, false);
ALTER TABLE ONLY public.every_type
    ADD CONSTRAINT every_type_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.line
    ADD CONSTRAINT line_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.remark
    ADD CONSTRAINT remark_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.line
    ADD CONSTRAINT line_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id);
ALTER TABLE ONLY public.remark
    ADD CONSTRAINT remark_order_id_fkey FOREIGN KEY (order_id) REFERENCES public.orders(id) ON DELETE SET NULL;
