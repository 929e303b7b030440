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
	(6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'no date: stays', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, DEFAULT);
INSERT INTO public.line VALUES
	(7, 4, 'item 7'),
	(8, 4, 'item 8'),
	(15, 8, 'item 15'),
	(16, 8, 'item 16'),
	(23, 12, 'item 23'),
	(24, 12, 'item 24'),
	(31, 16, 'item 31'),
	(32, 16, 'item 32'),
	(39, 20, 'item 39'),
	(40, 20, 'item 40'),
	(47, 24, 'item 47'),
	(48, 24, 'item 48');
INSERT INTO public.orders VALUES
	(4, 'open', 4.25),
	(8, 'open', 8.25),
	(12, 'open', 12.25),
	(16, 'open', 16.25),
	(20, 'open', 20.25),
	(24, 'open', 24.25);
INSERT INTO public.remark VALUES
	(4, 12, 'remark 4'),
	(8, 24, 'remark 8'),
	(1, NULL, 'remark 1'),
	(2, NULL, 'remark 2'),
	(3, NULL, 'remark 3'),
	(5, NULL, 'remark 5'),
	(6, NULL, 'remark 6'),
	(7, NULL, 'remark 7');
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
