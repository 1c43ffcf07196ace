--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: cartouche_enqueue(text, json, integer, interval, text, text[]); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.cartouche_enqueue(queue text, payload json, priority integer DEFAULT 0, delay interval DEFAULT '00:00:00'::interval, correlation text DEFAULT NULL::text, recipients text[] DEFAULT NULL::text[]) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'public'
    AS $_$
#variable_conflict use_variable
declare
	q jsonb := (select definition from cartouche_queues where name = queue for key share);
	id uuid := gen_random_uuid();
	now bigint := (extract(epoch from clock_timestamp()) * 1000000)::bigint;
	due bigint := case when delay > '0' then now + extract(epoch from delay) * 1000000 end;
	rank bigint := case q->>'order' when 'priority' then priority else 0 end;
	place bigint := nextval('cartouche_batches') << 17;
begin
	if q is null then
		raise 'there is no queue named %', queue;
	elsif q ?| '{enqueue_stopped,exception}' then
		raise 'queue % is closed to enqueue', queue;
	elsif q->>'payload' <> 'json' or q ?| '{schema,grouped}' or recipients is null and q @? '$.subscribers[*].rule' then
		raise 'SQL can enqueue only to a queue of JSON with no schema, groups or rules, and % is not one', queue;
	elsif payload is null or octet_length(payload::text) > 128 << 20 or octet_length(correlation) > 128 then
		raise 'a payload is JSON of at most 128 MiB, and a correlation has at most 128 bytes';
	elsif not q ? 'multiple' then
		if recipients is not null then
			raise 'queue % has one consumer, so a message cannot name recipients', queue;
		end if;
		recipients := '{""}';
	else
		recipients := coalesce(recipients, array(select s->>'name' from jsonb_array_elements(q->'subscribers') s));
		if cardinality(recipients) not between 1 and 1024 or exists (select from unnest(recipients) r where octet_length(r) not between 1 and 128) then
			raise 'a message for queue % needs 1 to 1024 subscribers or recipients, with names of 1 to 128 bytes', queue;
		end if;
	end if;
	insert into cartouche_messages (id, queue, kind, priority, correlation, payload) values (id, queue, 'json', priority, correlation, payload);
	insert into cartouche_deliveries (message, rank, place, nudge, state, size, enqueued, due, shared, queue, consumer, recipient)
		select distinct id, rank, place, 0, (due is not null)::int, octet_length(payload::text), now, due, cardinality(recipients) > 1, queue, r, r
		from unnest(recipients) r;
	insert into cartouche_arrivals (queue, rank, place, due, at) values (queue, rank, place, due, now);
	perform pg_notify('cartouche_queues', queue);
	return replace(id::text, '-', '');
end $_$;


--
-- Name: cartouche_image(anyelement, oid); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.cartouche_image(one anyelement, relation oid) RETURNS json
    LANGUAGE plpgsql
    SET "DateStyle" TO 'ISO, MDY'
    SET "IntervalStyle" TO 'postgres'
    SET "TimeZone" TO 'UTC'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    AS $_$
	declare image json;
	begin
		execute (select format('select row_to_json(columns.*) from (select %s) columns', string_agg(
				format('($1).%I%s as %1$I', attname, case when (typcategory = 'A' or typtype in ('c', 'd') or typtype = 'b' and atttypid >= 16384 or atttypid in (18, 142, 869, 1042)) then '::text' end), ',' order by attnum))
			from pg_attribute join pg_type on pg_type.oid = atttypid and attnum > 0 and not attisdropped where attrelid = relation) into image using one;
		return image;
	end $_$;


--
-- Name: cartouche_record_change(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.cartouche_record_change() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    SET "DateStyle" TO 'ISO, MDY'
    SET "IntervalStyle" TO 'postgres'
    SET "TimeZone" TO 'UTC'
    SET extra_float_digits TO '3'
    SET bytea_output TO 'hex'
    AS $_$
	begin
		if not has_table_privilege(session_user, 'cartouche_changes'::regclass, 'insert') then
			if current_setting('cartouche.origin', true) <> '' then
				perform set_config('cartouche.origin', '', true);
			end if;
			if not exists (select from cartouche_changes where id = nullif(current_setting('cartouche.first_entry_' || 'cartouche_changes'::regclass::oid, true), '')::bigint
					and transaction_id = txid_current() and changed_at >= now()) then
				perform set_config('cartouche.first_entry_' || 'cartouche_changes'::regclass::oid, '', true);
			end if;
		end if;
		if tg_op = 'TRUNCATE' then
			execute format('insert into cartouche_changes (layer_id, part, operation, old_gid, old_row) select $1, $2, ''delete'', t.sdo_gid, %s from %s t',
				case when tg_nargs > 2 then 'cartouche_image(t.*, t.tableoid)' else 'row_to_json(t.*)' end, tg_relid::regclass)
				using tg_argv[0]::bigint, tg_argv[1];
		elsif tg_nargs > 2 then
			insert into cartouche_changes (layer_id, part, operation, old_gid, new_gid, old_row, new_row)
			values (tg_argv[0]::bigint, tg_argv[1], lower(tg_op), old.sdo_gid, new.sdo_gid,
				case when tg_op <> 'INSERT' then cartouche_image(old, tg_relid) end, case when tg_op <> 'DELETE' then cartouche_image(new, tg_relid) end);
		else
			insert into cartouche_changes (layer_id, part, operation, old_gid, new_gid, old_row, new_row)
			values (tg_argv[0]::bigint, tg_argv[1], lower(tg_op), old.sdo_gid, new.sdo_gid,
				case when tg_op <> 'INSERT' then row_to_json(old) end, case when tg_op <> 'DELETE' then row_to_json(new) end);
		end if;
		return null;
	end $_$;


--
-- Name: cartouche_record_commit(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.cartouche_record_commit() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'public', 'pg_temp'
    AS $$
	begin
		insert into cartouche_commits (first_entry, transaction_id) values (new.id, new.transaction_id);
		return null;
	end $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: cartouche_arrivals; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_arrivals (
    queue text NOT NULL COLLATE pg_catalog."C",
    xid bigint DEFAULT txid_current() NOT NULL,
    rank bigint,
    place bigint,
    due bigint,
    at bigint NOT NULL
);

ALTER TABLE ONLY public.cartouche_arrivals REPLICA IDENTITY FULL;


--
-- Name: cartouche_batches; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.cartouche_batches
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: cartouche_capture; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_capture (
    scn bigint NOT NULL,
    horizon bigint NOT NULL,
    place bigint NOT NULL,
    last_entry bigint NOT NULL
);

ALTER TABLE ONLY public.cartouche_capture REPLICA IDENTITY FULL;


--
-- Name: cartouche_changes; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_changes (
    id bigint NOT NULL,
    layer_id bigint NOT NULL,
    scn bigint,
    part text,
    operation text NOT NULL,
    old_gid bigint,
    new_gid bigint,
    old_row text,
    new_row text,
    transaction_id bigint DEFAULT txid_current(),
    origin text DEFAULT NULLIF(current_setting('cartouche.origin'::text, true), ''::text),
    changed_at timestamp with time zone DEFAULT clock_timestamp()
);


--
-- Name: cartouche_changes_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.cartouche_changes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.cartouche_changes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: cartouche_commits; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_commits (
    id bigint NOT NULL,
    first_entry bigint NOT NULL,
    transaction_id bigint NOT NULL,
    committed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


--
-- Name: cartouche_commits_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.cartouche_commits ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.cartouche_commits_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: cartouche_conflicts; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_conflicts (
    id bigint NOT NULL,
    layer text NOT NULL,
    sdo_gid bigint NOT NULL,
    found_at bigint NOT NULL,
    restored bigint NOT NULL,
    verdict text NOT NULL,
    data bytea NOT NULL
);


--
-- Name: cartouche_deliveries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_deliveries (
    message uuid NOT NULL,
    rank bigint NOT NULL,
    place bigint NOT NULL,
    nudge bigint NOT NULL,
    state bigint NOT NULL,
    size bigint NOT NULL,
    enqueued bigint NOT NULL,
    due bigint,
    expires bigint,
    attempts bigint,
    lease bigint,
    consumed bigint,
    shared boolean NOT NULL,
    blocking boolean,
    queue text NOT NULL COLLATE pg_catalog."C",
    consumer text NOT NULL COLLATE pg_catalog."C",
    recipient text NOT NULL COLLATE pg_catalog."C",
    original_queue text,
    reason text
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off, vacuum_index_cleanup='on');


--
-- Name: cartouche_fences; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_fences (
    track bigint NOT NULL,
    gid bigint NOT NULL,
    min_y double precision NOT NULL,
    max_y double precision NOT NULL,
    min_x double precision NOT NULL,
    max_x double precision NOT NULL,
    shape bytea NOT NULL,
    properties text NOT NULL
);


--
-- Name: cartouche_layers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_layers (
    name text NOT NULL,
    id bigint NOT NULL,
    table_name text NOT NULL,
    scn bigint NOT NULL,
    logged bigint NOT NULL,
    token text NOT NULL,
    next_gid bigint NOT NULL,
    definition text NOT NULL
);


--
-- Name: cartouche_messages; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_messages (
    id uuid NOT NULL,
    queue text NOT NULL,
    kind text NOT NULL,
    priority bigint NOT NULL,
    correlation text COLLATE pg_catalog."C",
    sender text,
    exception_queue text,
    payload text,
    raw bytea
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='10000', autovacuum_vacuum_cost_delay='0', vacuum_truncate=off, vacuum_index_cleanup='on');


--
-- Name: cartouche_queued; Type: VIEW; Schema: public; Owner: -
--

CREATE VIEW public.cartouche_queued AS
 SELECT d.queue,
    replace((cartouche_messages.id)::text, '-'::text, ''::text) AS id,
    d.recipient AS consumer,
        CASE d.state
            WHEN 1 THEN 'waiting'::text
            WHEN 2 THEN 'leased'::text
            WHEN 3 THEN 'processed'::text
            WHEN 0 THEN
            CASE
                WHEN (d.original_queue IS NULL) THEN 'ready'::text
                ELSE 'expired'::text
            END
            ELSE NULL::text
        END AS state,
    cartouche_messages.priority,
    cartouche_messages.correlation,
    cartouche_messages.sender,
    to_timestamp((((d.enqueued)::numeric / '1000000'::numeric))::double precision) AS enqueued,
    to_timestamp((((
        CASE
            WHEN (d.state < 3) THEN d.due
            ELSE NULL::bigint
        END)::numeric / '1000000'::numeric))::double precision) AS due,
    to_timestamp((((d.consumed)::numeric / '1000000'::numeric))::double precision) AS consumed,
    COALESCE(d.attempts, (0)::bigint) AS attempts,
    d.original_queue,
    d.reason,
    cartouche_messages.kind,
    (cartouche_messages.payload)::json AS payload,
    cartouche_messages.raw,
    d.rank,
    d.place,
    d.nudge
   FROM (public.cartouche_deliveries d
     JOIN public.cartouche_messages ON ((cartouche_messages.id = d.message)));


--
-- Name: cartouche_queues; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_queues (
    name text NOT NULL COLLATE pg_catalog."C",
    definition text NOT NULL,
    batches bigint DEFAULT 0 NOT NULL
);


--
-- Name: cartouche_readers; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_readers (
    name text NOT NULL,
    layers text NOT NULL,
    scn bigint NOT NULL
);


--
-- Name: cartouche_records; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_records (
    last_scn bigint NOT NULL,
    place bigint NOT NULL,
    scn bigint NOT NULL,
    layers text NOT NULL,
    transaction_id bigint NOT NULL,
    committed_at bigint NOT NULL,
    origin text NOT NULL,
    data bytea NOT NULL
);
ALTER TABLE ONLY public.cartouche_records ALTER COLUMN data SET STORAGE EXTERNAL;


--
-- Name: cartouche_replicas; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_replicas (
    group_name text NOT NULL,
    site text NOT NULL,
    state text NOT NULL,
    region bytea
);


--
-- Name: cartouche_rules; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_rules (
    name text NOT NULL,
    track bigint NOT NULL,
    since bigint NOT NULL,
    queue text NOT NULL,
    min_y double precision NOT NULL,
    max_y double precision NOT NULL,
    min_x double precision NOT NULL,
    max_x double precision NOT NULL,
    definition text NOT NULL
);


--
-- Name: cartouche_settings; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_settings (
    settings text NOT NULL
);

ALTER TABLE ONLY public.cartouche_settings REPLICA IDENTITY FULL;


--
-- Name: cartouche_states; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_states (
    layer_id bigint NOT NULL,
    scn bigint NOT NULL,
    logged bigint NOT NULL,
    token text NOT NULL
);


--
-- Name: cartouche_store; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_store (
    format bigint NOT NULL,
    site bigint NOT NULL
);

ALTER TABLE ONLY public.cartouche_store REPLICA IDENTITY FULL;


--
-- Name: cartouche_tokens; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_tokens (
    name text NOT NULL,
    hash text NOT NULL,
    definition text NOT NULL
);


--
-- Name: cartouche_tracks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_tracks (
    id bigint NOT NULL,
    version bigint NOT NULL,
    state text NOT NULL
);


--
-- Name: cartouche_versions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.cartouche_versions (
    layer_key bigint NOT NULL,
    sdo_gid bigint NOT NULL,
    edited_at bigint NOT NULL,
    data bytea NOT NULL
);


--
-- Name: ledger; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.ledger (
    sdo_gid bigint NOT NULL,
    total numeric
);


--
-- Name: ledger_sdo_gid_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.ledger ALTER COLUMN sdo_gid ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.ledger_sdo_gid_seq
    START WITH 1
    INCREMENT BY 1
    MINVALUE 0
    MAXVALUE 1099511627775
    CACHE 1
);


--
-- Name: samples; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.samples (
    sdo_gid bigint NOT NULL,
    name text,
    n bigint,
    x double precision,
    ok boolean,
    day date,
    at timestamp without time zone,
    instant timestamp with time zone,
    extra json,
    raw bytea
);


--
-- Name: samples_sdo_gid_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.samples ALTER COLUMN sdo_gid ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.samples_sdo_gid_seq
    START WITH 1
    INCREMENT BY 1
    MINVALUE 0
    MAXVALUE 1099511627775
    CACHE 1
);


--
-- Name: samples_sdodim; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.samples_sdodim (
    sdo_dimnum bigint NOT NULL,
    sdo_lb double precision,
    sdo_ub double precision,
    sdo_tolerance double precision,
    sdo_dimname text
);


--
-- Name: samples_sdogeom; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.samples_sdogeom (
    sdo_gid bigint NOT NULL,
    sdo_eseq bigint NOT NULL,
    sdo_etype bigint,
    sdo_seq bigint NOT NULL,
    sdo_x1 double precision,
    sdo_y1 double precision,
    sdo_x2 double precision,
    sdo_y2 double precision,
    sdo_x3 double precision,
    sdo_y3 double precision,
    sdo_x4 double precision,
    sdo_y4 double precision,
    sdo_x5 double precision,
    sdo_y5 double precision,
    sdo_gtype bigint,
    sdo_part text,
    sdo_z text,
    sdo_m text
);


--
-- Name: samples_sdoindex; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.samples_sdoindex (
    sdo_gid bigint NOT NULL,
    sdo_code bigint NOT NULL,
    sdo_maxcode bigint
);


--
-- Name: samples_sdolayer; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.samples_sdolayer (
    sdo_ordcnt bigint,
    sdo_level bigint,
    sdo_coordsys text
);

ALTER TABLE ONLY public.samples_sdolayer REPLICA IDENTITY FULL;


--
-- Name: shops; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.shops (
    sdo_gid bigint NOT NULL,
    name text,
    kind text,
    staff bigint
);


--
-- Name: shops_sdo_gid_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.shops ALTER COLUMN sdo_gid ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.shops_sdo_gid_seq
    START WITH 1
    INCREMENT BY 1
    MINVALUE 0
    MAXVALUE 1099511627775
    CACHE 1
);


--
-- Name: shops_sdodim; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.shops_sdodim (
    sdo_dimnum bigint NOT NULL,
    sdo_lb double precision,
    sdo_ub double precision,
    sdo_tolerance double precision,
    sdo_dimname text
);


--
-- Name: shops_sdogeom; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.shops_sdogeom (
    sdo_gid bigint NOT NULL,
    sdo_eseq bigint NOT NULL,
    sdo_etype bigint,
    sdo_seq bigint NOT NULL,
    sdo_x1 double precision,
    sdo_y1 double precision,
    sdo_x2 double precision,
    sdo_y2 double precision,
    sdo_gtype bigint,
    sdo_part text,
    sdo_z text,
    sdo_m text
);


--
-- Name: shops_sdoindex; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.shops_sdoindex (
    sdo_gid bigint NOT NULL,
    sdo_code bigint NOT NULL,
    sdo_maxcode bigint
);


--
-- Name: shops_sdolayer; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.shops_sdolayer (
    sdo_ordcnt bigint,
    sdo_level bigint,
    sdo_coordsys text
);

ALTER TABLE ONLY public.shops_sdolayer REPLICA IDENTITY FULL;


--
-- Data for Name: cartouche_arrivals; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_arrivals (queue, xid, rank, place, due, at) FROM stdin;
jobs	733	0	131072	9223372036854775807	1798909321710690
jobs	736	9223372036854775807	9223372036854775807	4613484927749134182	1798909321746278
jobs	737	0	262144	9223372036854775807	1798909321769566
jobs	739	-1	393216	9223372036854775807	1798909321794242
jobs	741	9223372036854775807	9223372036854775807	4390909321824915	1798909321824915
jobs	743	0	655360	1798909321852732	1798909321852731
news	750	0	786432	9223372036854775807	1798909321936527
alerts	757	0	917504	9223372036854775807	1798909322201777
\.


--
-- Data for Name: cartouche_capture; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_capture (scn, horizon, place, last_entry) FROM stdin;
7	0	11	0
\.


--
-- Data for Name: cartouche_changes; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_changes (id, layer_id, scn, part, operation, old_gid, new_gid, old_row, new_row, transaction_id, origin, changed_at) FROM stdin;
7	4758951748513395	2	attributes	update	3	3	{"sdo_gid":3,"name":"c","n":0,"x":1e-300,"ok":false,"day":null,"at":null,"instant":null,"extra":null,"raw":null}	{"sdo_gid":3,"name":"c","n":7,"x":1e-300,"ok":false,"day":null,"at":null,"instant":null,"extra":null,"raw":null}	755	\N	2027-01-02 17:02:02.131853+00
8	4796583676543317	0	layer	create	\N	0	\N	{"name":"ledger","columns":[{"name":"gone","type":"text","column":"gone","id":1},{"name":"amount","type":"decimal","column":"amount","id":2}]}	760	\N	2027-01-02 17:02:02.263921+00
9	4796583676543317	1	\N	load	1	1	\N	\N	760	\N	2027-01-02 17:02:02.310063+00
10	4796583676543317	0	layer	bulk	\N	0	\N	{"name":"ledger","columns":[{"name":"gone","type":"text","column":"gone","id":1},{"name":"amount","type":"decimal","column":"amount","id":2}]}	760	\N	2027-01-02 17:02:02.310474+00
11	4796583676543317	0	layer	drop_column	\N	0	\N	{"name":"ledger","columns":[{"name":"amount","type":"decimal","column":"amount","id":2}],"column":"gone"}	761	\N	2027-01-02 17:02:02.364975+00
12	3866826813407497	2	attributes	update	1	1	{"sdo_gid":1,"name":"Corner Bakery","kind":"bakery","staff":4}	{"sdo_gid":1,"name":"Corner Bakery","kind":"bakery","staff":11}	768	\N	2027-01-02 17:02:03.37793+00
13	3866826813407497	0	layer	records	\N	1	\N	{"name":"shops","columns":null}	770	\N	2027-01-02 17:02:03.54104+00
14	3866826813407497	3	\N	load	1	1	\N	\N	770	\N	2027-01-02 17:02:03.550393+00
15	3866826813407497	\N	attributes	update	2	2	{"sdo_gid":2,"name":"Market Grocer","kind":"grocer","staff":9}	{"sdo_gid":2,"name":"Market Grocer","kind":"grocer","staff":20}	774	\N	2027-01-02 17:02:03.63842+00
16	4758951748513395	\N	attributes	update	3	3	{"sdo_gid":3,"name":"c","n":7,"x":1e-300,"ok":false,"day":null,"at":null,"instant":null,"extra":null,"raw":null}	{"sdo_gid":3,"name":"c","n":1,"x":1e-300,"ok":false,"day":null,"at":null,"instant":null,"extra":null,"raw":null}	774	\N	2027-01-02 17:02:03.639165+00
\.


--
-- Data for Name: cartouche_commits; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_commits (id, first_entry, transaction_id, committed_at) FROM stdin;
8	15	774	2027-01-02 17:02:03.639368+00
\.


--
-- Data for Name: cartouche_conflicts; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_conflicts (id, layer, sdo_gid, found_at, restored, verdict, data) FROM stdin;
1	shops	1	1798909323555311	0	{"kind":"update","method":"latest","columns":["staff"],"lost_site":"hq","kept_site":"north","lost_at":"2027-01-02T17:02:03.38446Z"}	\\x010102000000000012455053473a343332360a0e73646f5f6769640e696e7465676572086e616d650874657874086b696e6408746578740a73746166660e696e74656765721067656f6d657472791067656f6d6574727902011a436f726e65722042616b657279010c62616b6572790118012a0101000000c66d3480b7c0f7bf5704ff5bc91a4b400202011602
\.


--
-- Data for Name: cartouche_deliveries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_deliveries (message, rank, place, nudge, state, size, enqueued, due, expires, attempts, lease, consumed, shared, blocking, queue, consumer, recipient, original_queue, reason) FROM stdin;
06641937-1a8c-bebd-b354-68f1e9000000	0	131072	0	3	14	1798909321710690	4613484927749134182	\N	1	\N	1798909321746278	f	\N	jobs			\N	\N
06641937-1b72-bb5a-480d-c5a7ba000000	0	262144	0	0	15	1798909321769566	\N	\N	\N	\N	\N	f	\N	jobs			\N	\N
06641937-1bd3-20ba-2db6-fa98c6000000	-1	393216	0	0	16	1798909321794242	\N	\N	\N	\N	\N	f	\N	jobs			\N	\N
06641937-1c4a-f787-495b-f16d2e000000	0	524288	0	1	17	1798909321824915	4390909321824915	\N	\N	\N	\N	f	\N	jobs			\N	\N
06641937-1cb7-938e-8cf6-bb7614000000	0	655360	0	0	14	1798909321852731	1798909321852732	1798909321852732	\N	\N	\N	f	\N	jobs			\N	\N
06641937-1dfe-ef98-698d-406dd4000000	0	786432	0	0	11	1798909321936527	\N	\N	\N	\N	\N	f	\N	news	desk	desk	\N	\N
06641937-220b-162d-4261-86dec1000000	0	917504	0	0	792	1798909322201777	\N	\N	\N	\N	\N	f	\N	alerts			\N	\N
\.


--
-- Data for Name: cartouche_fences; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_fences (track, gid, min_y, max_y, min_x, max_x, shape, properties) FROM stdin;
\.


--
-- Data for Name: cartouche_layers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_layers (name, id, table_name, scn, logged, token, next_gid, definition) FROM stdin;
samples	4758951748513395	samples	2	2	3ELCRQBG6J6T6UXDCCZVYVQQN2	5	{"columns":[{"name":"name","type":"text","column":"name","id":1},{"name":"n","type":"integer","column":"n","id":2},{"name":"x","type":"real","column":"x","id":3},{"name":"ok","type":"boolean","column":"ok","id":4},{"name":"day","type":"date","column":"day","id":5},{"name":"at","type":"timestamp","column":"at","id":6},{"name":"instant","type":"timestamptz","column":"instant","id":7},{"name":"extra","type":"json","column":"extra","id":8},{"name":"raw","type":"binary","column":"raw","id":9}],"last_column":9,"marks":["{\\"table\\":\\"16489\\",\\"created\\":\\"726\\",\\"triggers\\":\\"726 726\\",\\"columns\\":10,\\"names\\":2557124077952591357,\\"horizon\\":\\"755\\"}","{\\"table\\":\\"16494\\",\\"created\\":\\"726\\",\\"triggers\\":\\"726 726\\",\\"columns\\":18,\\"names\\":8477033690507769495,\\"horizon\\":\\"755\\"}"],"tiling":{"X":{"Low":-1.7976931348623157e+308,"High":1.7976931348623157e+308,"Tolerance":5e-10},"Y":{"Low":-1.7976931348623157e+308,"High":1.7976931348623157e+308,"Tolerance":5e-10},"Level":9},"summary":{"features":4,"vertices":17,"extent":[0,0,21,21],"geometry_types":["GeometryCollection","MultiPolygon","Point ZM"]},"exact":false}
ledger	4796583676543317	ledger	2	1	7QX3NOL24PE3HOJLCHXWVHPWJF	2	{"columns":[{"name":"amount","type":"decimal","column":"amount","id":2}],"last_column":2,"marks":["{\\"table\\":\\"16590\\",\\"created\\":\\"760\\",\\"triggers\\":\\"761 761\\",\\"columns\\":3,\\"dropped\\":[2],\\"names\\":2314948924198847646,\\"horizon\\":\\"761\\"}"],"tiling":null,"summary":{"features":1,"vertices":0,"extent":null,"geometry_types":null},"exact":true}
shops	3866826813407497	shops	3	4	ZQWSRMZYOB2KUFRO5SKIUNLMDG	9	{"columns":[{"name":"name","type":"text","column":"name","id":1},{"name":"kind","type":"text","column":"kind","id":2},{"name":"staff","type":"integer","column":"staff","id":3}],"last_column":3,"marks":["{\\"table\\":\\"16453\\",\\"created\\":\\"725\\",\\"triggers\\":\\"725 725\\",\\"columns\\":4,\\"names\\":14607209009255467627,\\"horizon\\":\\"768\\"}","{\\"table\\":\\"16458\\",\\"created\\":\\"725\\",\\"triggers\\":\\"725 725\\",\\"columns\\":12,\\"names\\":13227088320041973114,\\"horizon\\":\\"768\\"}"],"crs":"EPSG:4326","tiling":{"X":{"Low":-180,"High":180,"Tolerance":5e-10},"Y":{"Low":-90,"High":90,"Tolerance":5e-10},"Level":29},"summary":{"features":8,"vertices":8,"extent":[-1.4934,54.20378,-1.467,54.21161],"geometry_types":["Point"]},"exact":false}
\.


--
-- Data for Name: cartouche_messages; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_messages (id, queue, kind, priority, correlation, sender, exception_queue, payload, raw) FROM stdin;
06641937-1a8c-bebd-b354-68f1e9000000	jobs	json	0	\N	\N	\N	{"job":"done"}	\N
06641937-1b72-bb5a-480d-c5a7ba000000	jobs	json	0	a	\N	\N	{"job":"plain"}	\N
06641937-1bd3-20ba-2db6-fa98c6000000	jobs	json	-1	\N	\N	\N	{"job":"urgent"}	\N
06641937-1c4a-f787-495b-f16d2e000000	jobs	json	0	\N	\N	\N	{"job":"distant"}	\N
06641937-1cb7-938e-8cf6-bb7614000000	jobs	json	0	\N	\N	\N	{"job":"late"}	\N
06641937-1dfe-ef98-698d-406dd4000000	news	json	0	\N	\N	\N	{"level":5}	\N
06641937-220b-162d-4261-86dec1000000	alerts	change	0	yard	\N	\N	{"scn":3,"transaction":755,"time":"2027-01-02T17:02:02.136854Z","origin":null,"layer":"samples","operation":"update","crs":null,"gid":3,"changed":["n"],"old":{"type":"Feature","id":3,"properties":{"sdo_gid":3,"name":"c","n":0,"x":1e-300,"ok":false,"day":null,"at":null,"instant":null,"extra":null,"raw":null},"geometry":{"type":"GeometryCollection","geometries":[{"type":"Point","coordinates":[]},{"type":"LineString","coordinates":[[0,0],[1,1],[2,0]]}]}},"new":{"type":"Feature","id":3,"properties":{"sdo_gid":3,"name":"c","n":7,"x":1e-300,"ok":false,"day":null,"at":null,"instant":null,"extra":null,"raw":null},"geometry":{"type":"GeometryCollection","geometries":[{"type":"Point","coordinates":[]},{"type":"LineString","coordinates":[[0,0],[1,1],[2,0]]}]}},"event":"inside","fence":"yard"}	\N
\.


--
-- Data for Name: cartouche_queues; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_queues (name, definition, batches) FROM stdin;
jobs_exceptions	{"name":"jobs_exceptions","payload":"json","order":"time","exception":true}	0
jobs	{"name":"jobs","payload":"json","order":"priority","exception_queue":"jobs_exceptions","max_attempts":6,"retention":-1}	0
news_exceptions	{"name":"news_exceptions","payload":"json","order":"time","exception":true}	0
news	{"name":"news","payload":"json","order":"time","multiple":true,"exception_queue":"news_exceptions","max_attempts":6,"subscribers":[{"name":"desk","rule":"level > 1","transform":"level * 2 as doubled"}]}	0
alerts_exceptions	{"name":"alerts_exceptions","payload":"change","order":"time","exception":true}	0
alerts	{"name":"alerts","payload":"change","order":"time","exception_queue":"alerts_exceptions","max_attempts":6}	0
\.


--
-- Data for Name: cartouche_readers; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_readers (name, layers, scn) FROM stdin;
changes/audit	["samples"]	2
rules/1	["samples"]	3
changes/books	["ledger"]	5
replication	["shops"]	6
replica town C2DFI5M7FMVSEGYN7ILZURDXXN	["shops"]	7
\.


--
-- Data for Name: cartouche_records; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_records (last_scn, place, scn, layers, transaction_id, committed_at, origin, data) FROM stdin;
2	0	1	["shops","samples"]	0	1798909321536287		\\x01030202aa0bbe8cbff1a686b2060a73686f70730012455053473a343332360a0e73646f5f6769640e696e7465676572086e616d650874657874086b696e6408746578740a73746166660e696e74656765721067656f6d657472791067656f6d6574727900000b020000000a73686f70730212455053473a343332360a0e73646f5f6769640e696e7465676572086e616d650874657874086b696e6408746578740a73746166660e696e74656765721067656f6d657472791067656f6d65747279000003020202c8c2040e73616d706c65730400160e73646f5f6769640e696e7465676572086e616d650874657874026e0e696e74656765720278087265616c046f6b0e626f6f6c65616e0664617908646174650461741274696d657374616d700e696e7374616e741674696d657374616d70747a0a6578747261086a736f6e067261770c62696e6172791067656f6d657472791067656f6d6574727900000b020000000e73616d706c65730600160e73646f5f6769640e696e7465676572086e616d650874657874026e0e696e74656765720278087265616c046f6b0e626f6f6c65616e0664617908646174650461741274696d657374616d700e696e7374616e741674696d657374616d70747a0a6578747261086a736f6e067261770c62696e6172791067656f6d657472791067656f6d657472790000
3	4	3	["samples"]	0	1798909322136854		\\x01010206e60bacb488f2a686b2060e73616d706c65730000160e73646f5f6769640e696e7465676572086e616d650874657874026e0e696e74656765720278087265616c046f6b0e626f6f6c65616e0664617908646174650461741274696d657374616d700e696e7374616e741674696d657374616d70747a0a6578747261086a736f6e067261770c62696e6172791067656f6d657472791067656f6d657472790601026301000159f3f8c21f6ea5010100000000000001ae010107000000020000000101000000000000000000f87f000000000000f87f01020000000300000000000000000000000000000000000000000000000000f03f000000000000f03f0000000000000040000000000000000002010e0202000000000002
5	5	4	["ledger"]	0	1798909322322820		\\x01030208f00b888e9ff2a686b2060c6c65646765720000060e73646f5f6769640e696e746567657208676f6e6508746578740c616d6f756e740e646563696d616c00000b020000000c6c65646765720200060e73646f5f6769640e696e746567657208676f6e6508746578740c616d6f756e740e646563696d616c000008020202e4c6080c6c65646765720400040e73646f5f6769640e696e74656765720c616d6f756e740e646563696d616c08676f6e6500
6	8	6	["shops"]	0	1798909323384460		\\x0101020c800c98daa0f3a686b2060a73686f70730012455053473a343332360a0e73646f5f6769640e696e7465676572086e616d650874657874086b696e6408746578740a73746166660e696e74656765721067656f6d657472791067656f6d6574727902011a436f726e65722042616b657279010c62616b6572790108012a0101000000c66d3480b7c0f7bf5704ff5bc91a4b400202011602
7	9	7	["shops"]	770	1798909323558616		\\x0101070000c091a1f3a686b2060a6e6f727468e20701c091a1f3a686b206020200009a02010102000000000012455053473a343332360a0e73646f5f6769640e696e7465676572086e616d650874657874086b696e6408746578740a73746166660e696e74656765721067656f6d657472791067656f6d6574727902011a436f726e65722042616b657279010c62616b6572790108012a0101000000c66d3480b7c0f7bf5704ff5bc91a4b4002020118025b7b226b696e64223a22757064617465222c226d6574686f64223a226c6174657374222c22636f6c756d6e73223a5b227374616666225d2c226c6f73745f73697465223a226871222c226b6570745f73697465223a226e6f727468222c226c6f73745f6174223a22323032372d30312d30325431373a30323a30332e33383434365a222c2273697465223a302c22626c6f636b223a224151414341414141436e4e6f6233427a41424a4655464e484f6a517a4d6a594b446e4e6b6231396e6157514f615735305a57646c636768755957316c4348526c6548514961326c755a4168305a586830436e4e3059575a6d446d6c756447566e5a5849515a32567662575630636e6b515a32567662575630636e6b434152704462334a755a584967516d46725a584a35415178695957746c636e6b424667457141514541414144476254534174384433763163452f31764a476b7441227d5d0a73686f70730012455053473a343332360a0e73646f5f6769640e696e7465676572086e616d650874657874086b696e6408746578740a73746166660e696e74656765721067656f6d657472791067656f6d6574727902011a436f726e65722042616b657279010c62616b6572790116012a0101000000c66d3480b7c0f7bf5704ff5bc91a4b400202011802
\.


--
-- Data for Name: cartouche_replicas; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_replicas (group_name, site, state, region) FROM stdin;
		{"id":"CFC5HKOWMKREVSUIGPD23DAGFI","name":"hq","number":0,"network":"PDCZCNFWMBHIZTBTLQQ6XLAUN6","spare":[2,7871],"names":{"0":"hq","1":"north"},"layers":{"shops":{"key":2864757793830488,"columns":{"kind":2,"name":1,"staff":3},"last_key":3,"types":{"1":"text","2":"text","3":"integer"},"former":{},"seen":{"0":1798909323384460,"1":1798909323388000}}},"clocks":{"shops":{"now":1798909323384460,"seen":{"0":1798909323384460}}},"stamped":"2027-01-02T17:02:03.457583182Z"}	\N
town	C2DFI5M7FMVSEGYN7ILZURDXXN	{"group":{"name":"town","id":"MNW7MILH72HMTC6C4KRL6LMSUD","mode":"two-way","layers":["shops"]},"site":{"id":"C2DFI5M7FMVSEGYN7ILZURDXXN","name":"north","number":1,"network":"PDCZCNFWMBHIZTBTLQQ6XLAUN6"},"address":"north.db","source":true,"epoch":"HCVUP5DYLG37VGCKJJDUKB4G2T","confirmed":true,"sent":{"scn":7,"epoch":"HCVUP5DYLG37VGCKJJDUKB4G2T","history":2097101342081397847,"transactions":1,"records":1,"clocks":{"shops":{"now":1798909323388000,"seen":{"0":1798909323384460,"1":1798909323388000}}}},"applied":{"scn":6,"epoch":"HCVUP5DYLG37VGCKJJDUKB4G2T","history":49984715420760591,"transactions":1,"records":1,"clocks":{"shops":{"now":1798909323388000,"seen":{"1":1798909323388000}}}},"opening":{"scn":5,"epoch":"HCVUP5DYLG37VGCKJJDUKB4G2T","first":true,"history":0,"transactions":0,"records":0},"counts":{"transactions":1,"records":1,"conflicts":1},"delay":169057187,"contact":"2027-01-02T17:02:03.595094148Z","drained":"2027-01-02T17:02:03.44631121Z","spare":[7872,8127]}	\\x
\.


--
-- Data for Name: cartouche_rules; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_rules (name, track, since, queue, min_y, max_y, min_x, max_x, definition) FROM stdin;
yard	1	2	alerts	-1	0.5	1.5	3	{"name":"yard","queue":"alerts","fence":{"wkt":"POLYGON ((1.5 -1,3 -1,3 0.5,1.5 0.5,1.5 -1))","events":["inside"]}}
\.


--
-- Data for Name: cartouche_settings; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_settings (settings) FROM stdin;
["NLS_SORT=GERMAN"]
\.


--
-- Data for Name: cartouche_states; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_states (layer_id, scn, logged, token) FROM stdin;
3866826813407497	1	1	4RQH5OSAWCATGRX6FYVZXVQ27C
4758951748513395	1	1	BTQDBHSMDNPK44IWEIBBU2Y7WV
4758951748513395	2	2	3ELCRQBG6J6T6UXDCCZVYVQQN2
4796583676543317	2	1	7QX3NOL24PE3HOJLCHXWVHPWJF
3866826813407497	2	2	YO2R5IGH4LHEXBLGMAD6TJYKFV
3866826813407497	3	4	ZQWSRMZYOB2KUFRO5SKIUNLMDG
\.


--
-- Data for Name: cartouche_store; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_store (format, site) FROM stdin;
2	0
\.


--
-- Data for Name: cartouche_tokens; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_tokens (name, hash, definition) FROM stdin;
clerk	f3a5ddaa211d8a74909154346290e73dfd9dd08631bbc07b75fa8ff7a6c65ec8	{"name":"clerk","read":["samples"],"enqueue":["jobs"],"created":"2027-01-02T17:02:01Z"}
\.


--
-- Data for Name: cartouche_tracks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_tracks (id, version, state) FROM stdin;
1	8678131116483349659	{"layer":"samples"}
\.


--
-- Data for Name: cartouche_versions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.cartouche_versions (layer_key, sdo_gid, edited_at, data) FROM stdin;
2864757793830488	1	1798909323388000	\\xc091a1f3a686b206020000000002060102
\.


--
-- Data for Name: ledger; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.ledger (sdo_gid, total) FROM stdin;
1	12345678901234567890.10
\.


--
-- Data for Name: samples; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.samples (sdo_gid, name, n, x, ok, day, at, instant, extra, raw) FROM stdin;
1	Å "b"	-9007199254740993	0.1	t	2024-02-29	2024-02-29 01:02:03.000004	2024-02-29 01:02:03+00	{"a":[1]}	\\x00ff
2	\N	\N	\N	\N	\N	\N	\N	\N	\N
4	d	2	\N	\N	\N	\N	\N	\N	\N
3	c	1	1e-300	f	\N	\N	\N	\N	\N
\.


--
-- Data for Name: samples_sdodim; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.samples_sdodim (sdo_dimnum, sdo_lb, sdo_ub, sdo_tolerance, sdo_dimname) FROM stdin;
1	-1.7976931348623157e+308	1.7976931348623157e+308	5e-10	X
2	-1.7976931348623157e+308	1.7976931348623157e+308	5e-10	Y
\.


--
-- Data for Name: samples_sdogeom; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.samples_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1, sdo_x2, sdo_y2, sdo_x3, sdo_y3, sdo_x4, sdo_y4, sdo_x5, sdo_y5, sdo_gtype, sdo_part, sdo_z, sdo_m) FROM stdin;
1	0	1	0	1	2	\N	\N	\N	\N	\N	\N	\N	\N	4401	\N	3	4
2	0	3	0	0	0	9	0	9	9	0	9	0	0	2007	\N	\N	\N
2	1	3	0	1	1	1	2	2	2	1	1	\N	\N	2007	hole	\N	\N
2	2	3	0	20	20	21	20	21	21	20	20	\N	\N	2007	\N	\N	\N
3	0	1	0	\N	\N	\N	\N	\N	\N	\N	\N	\N	\N	2004	\N	\N	\N
3	1	2	0	0	0	1	1	2	0	\N	\N	\N	\N	2004	\N	\N	\N
\.


--
-- Data for Name: samples_sdoindex; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.samples_sdoindex (sdo_gid, sdo_code, sdo_maxcode) FROM stdin;
2	3458764513820540928	3530822107858468863
3	3458764513820540928	3530822107858468863
2	3530822107858468864	3548836506367950847
3	3530822107858468864	3548836506367950847
2	3566850904877432832	3584865303386914815
3	3566850904877432832	3584865303386914815
2	3602879701896396800	3620894100405878783
2	3620894100405878784	3638908498915360767
3	3620894100405878784	3638908498915360767
2	3674937295934324736	3692951694443806719
3	3674937295934324736	3692951694443806719
1	3689011044769857536	3689028636955901951
2	3728980491462770688	3746994889972252671
\.


--
-- Data for Name: samples_sdolayer; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.samples_sdolayer (sdo_ordcnt, sdo_level, sdo_coordsys) FROM stdin;
10	9	\N
\.


--
-- Data for Name: shops; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.shops (sdo_gid, name, kind, staff) FROM stdin;
3	Station Kiosk	kiosk	1
4	High Street Books	books	2
5	Mill Stores	grocer	3
6	Orchard Bakery	bakery	2
7	Ferry Chandlery	hardware	5
8	East End Grocer	grocer	6
1	Corner Bakery	bakery	12
2	Market Grocer	grocer	20
\.


--
-- Data for Name: shops_sdodim; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.shops_sdodim (sdo_dimnum, sdo_lb, sdo_ub, sdo_tolerance, sdo_dimname) FROM stdin;
1	-180	180	5e-10	X
2	-90	90	5e-10	Y
\.


--
-- Data for Name: shops_sdogeom; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.shops_sdogeom (sdo_gid, sdo_eseq, sdo_etype, sdo_seq, sdo_x1, sdo_y1, sdo_x2, sdo_y2, sdo_gtype, sdo_part, sdo_z, sdo_m) FROM stdin;
1	0	1	0	-1.48455	54.20927	\N	\N	\N	\N	\N	\N
2	0	1	0	-1.4811	54.20909	\N	\N	\N	\N	\N	\N
3	0	1	0	-1.4778	54.20666	\N	\N	\N	\N	\N	\N
4	0	1	0	-1.4877	54.20936	\N	\N	\N	\N	\N	\N
5	0	1	0	-1.4934	54.20774	\N	\N	\N	\N	\N	\N
6	0	1	0	-1.4919	54.21161	\N	\N	\N	\N	\N	\N
7	0	1	0	-1.46865	54.20378	\N	\N	\N	\N	\N	\N
8	0	1	0	-1.467	54.20954	\N	\N	\N	\N	\N	\N
\.


--
-- Data for Name: shops_sdoindex; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.shops_sdoindex (sdo_gid, sdo_code, sdo_maxcode) FROM stdin;
7	3277940816792477664	3277940816792477679
5	3277940893288214656	3277940893288214671
1	3277940895181117280	3277940895181117295
6	3277940896014798128	3277940896014798143
4	3277940896340779392	3277940896340779407
3	3277940897755593248	3277940897755593263
2	3277940898175769424	3277940898175769439
8	3277940912793754832	3277940912793754847
\.


--
-- Data for Name: shops_sdolayer; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.shops_sdolayer (sdo_ordcnt, sdo_level, sdo_coordsys) FROM stdin;
4	29	EPSG:4326
\.


--
-- Name: cartouche_batches; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.cartouche_batches', 7, true);


--
-- Name: cartouche_changes_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.cartouche_changes_id_seq', 16, true);


--
-- Name: cartouche_commits_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.cartouche_commits_id_seq', 8, true);


--
-- Name: ledger_sdo_gid_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.ledger_sdo_gid_seq', 1, true);


--
-- Name: samples_sdo_gid_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.samples_sdo_gid_seq', 4, true);


--
-- Name: shops_sdo_gid_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.shops_sdo_gid_seq', 8, true);


--
-- Name: cartouche_changes cartouche_changes_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_changes
    ADD CONSTRAINT cartouche_changes_pkey PRIMARY KEY (id);


--
-- Name: cartouche_commits cartouche_commits_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_commits
    ADD CONSTRAINT cartouche_commits_pkey PRIMARY KEY (first_entry);


--
-- Name: cartouche_conflicts cartouche_conflicts_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_conflicts
    ADD CONSTRAINT cartouche_conflicts_pkey PRIMARY KEY (id);


--
-- Name: cartouche_deliveries cartouche_deliveries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_deliveries
    ADD CONSTRAINT cartouche_deliveries_pkey PRIMARY KEY (message, recipient);


--
-- Name: cartouche_fences cartouche_fences_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_fences
    ADD CONSTRAINT cartouche_fences_pkey PRIMARY KEY (track, gid);


--
-- Name: cartouche_layers cartouche_layers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_layers
    ADD CONSTRAINT cartouche_layers_pkey PRIMARY KEY (name);


--
-- Name: cartouche_messages cartouche_messages_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_messages
    ADD CONSTRAINT cartouche_messages_pkey PRIMARY KEY (id);


--
-- Name: samples cartouche_new_1513357faad34d73_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.samples
    ADD CONSTRAINT cartouche_new_1513357faad34d73_pkey PRIMARY KEY (sdo_gid);


--
-- Name: samples_sdogeom cartouche_new_19bc8d5ccf918e5b_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.samples_sdogeom
    ADD CONSTRAINT cartouche_new_19bc8d5ccf918e5b_pkey PRIMARY KEY (sdo_gid, sdo_eseq, sdo_seq);


--
-- Name: samples_sdoindex cartouche_new_52160a9c83e57fa8_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.samples_sdoindex
    ADD CONSTRAINT cartouche_new_52160a9c83e57fa8_pkey PRIMARY KEY (sdo_code, sdo_gid);


--
-- Name: shops_sdodim cartouche_new_7c93ee522df2e715_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.shops_sdodim
    ADD CONSTRAINT cartouche_new_7c93ee522df2e715_pkey PRIMARY KEY (sdo_dimnum);


--
-- Name: shops cartouche_new_9aeead75436ed096_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.shops
    ADD CONSTRAINT cartouche_new_9aeead75436ed096_pkey PRIMARY KEY (sdo_gid);


--
-- Name: samples_sdodim cartouche_new_b76736a54e1650f6_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.samples_sdodim
    ADD CONSTRAINT cartouche_new_b76736a54e1650f6_pkey PRIMARY KEY (sdo_dimnum);


--
-- Name: shops_sdoindex cartouche_new_c1b6cf737880a454_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.shops_sdoindex
    ADD CONSTRAINT cartouche_new_c1b6cf737880a454_pkey PRIMARY KEY (sdo_code, sdo_gid);


--
-- Name: shops_sdogeom cartouche_new_e3e3332c4fa31a5c_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.shops_sdogeom
    ADD CONSTRAINT cartouche_new_e3e3332c4fa31a5c_pkey PRIMARY KEY (sdo_gid, sdo_eseq, sdo_seq);


--
-- Name: ledger cartouche_new_f1d858c540f3ff07_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT cartouche_new_f1d858c540f3ff07_pkey PRIMARY KEY (sdo_gid);


--
-- Name: cartouche_queues cartouche_queues_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_queues
    ADD CONSTRAINT cartouche_queues_pkey PRIMARY KEY (name);


--
-- Name: cartouche_readers cartouche_readers_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_readers
    ADD CONSTRAINT cartouche_readers_pkey PRIMARY KEY (name);


--
-- Name: cartouche_records cartouche_records_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_records
    ADD CONSTRAINT cartouche_records_pkey PRIMARY KEY (last_scn, place);


--
-- Name: cartouche_replicas cartouche_replicas_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_replicas
    ADD CONSTRAINT cartouche_replicas_pkey PRIMARY KEY (group_name, site);


--
-- Name: cartouche_rules cartouche_rules_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_rules
    ADD CONSTRAINT cartouche_rules_pkey PRIMARY KEY (name);


--
-- Name: cartouche_states cartouche_states_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_states
    ADD CONSTRAINT cartouche_states_pkey PRIMARY KEY (layer_id, scn);


--
-- Name: cartouche_tokens cartouche_tokens_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_tokens
    ADD CONSTRAINT cartouche_tokens_pkey PRIMARY KEY (name);


--
-- Name: cartouche_tracks cartouche_tracks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_tracks
    ADD CONSTRAINT cartouche_tracks_pkey PRIMARY KEY (id);


--
-- Name: cartouche_versions cartouche_versions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.cartouche_versions
    ADD CONSTRAINT cartouche_versions_pkey PRIMARY KEY (layer_key, sdo_gid);


--
-- Name: cartouche_arrivals_recent; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_arrivals_recent ON public.cartouche_arrivals USING btree (queue, xid);


--
-- Name: cartouche_changes_by_layer; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_changes_by_layer ON public.cartouche_changes USING btree (layer_id, scn);


--
-- Name: cartouche_deliveries_blocking; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_deliveries_blocking ON public.cartouche_deliveries USING btree (queue, consumer) WHERE blocking;


--
-- Name: cartouche_deliveries_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_deliveries_due ON public.cartouche_deliveries USING btree (queue, due) WHERE (due IS NOT NULL);


--
-- Name: cartouche_deliveries_ready; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_deliveries_ready ON public.cartouche_deliveries USING btree (queue, consumer, rank, place, nudge) WHERE (state = 0);


--
-- Name: cartouche_fences_by_box; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_fences_by_box ON public.cartouche_fences USING btree (track, min_y, max_y, min_x, max_x);


--
-- Name: cartouche_messages_labelled; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_messages_labelled ON public.cartouche_messages USING btree (correlation) WHERE (correlation IS NOT NULL);


--
-- Name: cartouche_rules_by_box; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX cartouche_rules_by_box ON public.cartouche_rules USING btree (track, min_y, max_y, min_x, max_x);


--
-- Name: cartouche_changes cartouche_commit; Type: TRIGGER; Schema: public; Owner: -
--

CREATE CONSTRAINT TRIGGER cartouche_commit AFTER INSERT ON public.cartouche_changes DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN (
        CASE
            WHEN (current_setting(('cartouche.first_entry_'::text || ('public.cartouche_changes'::regclass)::oid), true) <> ''::text) THEN false
            ELSE (set_config(('cartouche.first_entry_'::text || ('public.cartouche_changes'::regclass)::oid), (new.id)::text, true) <> ''::text)
        END) EXECUTE FUNCTION public.cartouche_record_commit();

ALTER TABLE public.cartouche_changes ENABLE ALWAYS TRIGGER cartouche_commit;


--
-- Name: ledger cartouche_rows; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_rows AFTER INSERT OR DELETE OR UPDATE ON public.ledger FOR EACH ROW WHEN (((current_setting('cartouche.unwatched'::text, true) IS DISTINCT FROM '4796583676543317'::text) OR (NOT has_table_privilege(('public.cartouche_changes'::regclass)::oid, 'insert'::text)))) EXECUTE FUNCTION public.cartouche_record_change('4796583676543317', 'attributes');

ALTER TABLE public.ledger ENABLE ALWAYS TRIGGER cartouche_rows;


--
-- Name: samples cartouche_rows; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_rows AFTER INSERT OR DELETE OR UPDATE ON public.samples FOR EACH ROW WHEN (((current_setting('cartouche.unwatched'::text, true) IS DISTINCT FROM '4758951748513395'::text) OR (NOT has_table_privilege(('public.cartouche_changes'::regclass)::oid, 'insert'::text)))) EXECUTE FUNCTION public.cartouche_record_change('4758951748513395', 'attributes');

ALTER TABLE public.samples ENABLE ALWAYS TRIGGER cartouche_rows;


--
-- Name: samples_sdogeom cartouche_rows; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_rows AFTER INSERT OR DELETE OR UPDATE ON public.samples_sdogeom FOR EACH ROW WHEN (((current_setting('cartouche.unwatched'::text, true) IS DISTINCT FROM '4758951748513395'::text) OR (NOT has_table_privilege(('public.cartouche_changes'::regclass)::oid, 'insert'::text)))) EXECUTE FUNCTION public.cartouche_record_change('4758951748513395', 'geometry');

ALTER TABLE public.samples_sdogeom ENABLE ALWAYS TRIGGER cartouche_rows;


--
-- Name: shops cartouche_rows; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_rows AFTER INSERT OR DELETE OR UPDATE ON public.shops FOR EACH ROW WHEN (((current_setting('cartouche.unwatched'::text, true) IS DISTINCT FROM '3866826813407497'::text) OR (NOT has_table_privilege(('public.cartouche_changes'::regclass)::oid, 'insert'::text)))) EXECUTE FUNCTION public.cartouche_record_change('3866826813407497', 'attributes');

ALTER TABLE public.shops ENABLE ALWAYS TRIGGER cartouche_rows;


--
-- Name: shops_sdogeom cartouche_rows; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_rows AFTER INSERT OR DELETE OR UPDATE ON public.shops_sdogeom FOR EACH ROW WHEN (((current_setting('cartouche.unwatched'::text, true) IS DISTINCT FROM '3866826813407497'::text) OR (NOT has_table_privilege(('public.cartouche_changes'::regclass)::oid, 'insert'::text)))) EXECUTE FUNCTION public.cartouche_record_change('3866826813407497', 'geometry');

ALTER TABLE public.shops_sdogeom ENABLE ALWAYS TRIGGER cartouche_rows;


--
-- Name: ledger cartouche_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_truncate BEFORE TRUNCATE ON public.ledger FOR EACH STATEMENT EXECUTE FUNCTION public.cartouche_record_change('4796583676543317', 'attributes');

ALTER TABLE public.ledger ENABLE ALWAYS TRIGGER cartouche_truncate;


--
-- Name: samples cartouche_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_truncate BEFORE TRUNCATE ON public.samples FOR EACH STATEMENT EXECUTE FUNCTION public.cartouche_record_change('4758951748513395', 'attributes');

ALTER TABLE public.samples ENABLE ALWAYS TRIGGER cartouche_truncate;


--
-- Name: samples_sdogeom cartouche_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_truncate BEFORE TRUNCATE ON public.samples_sdogeom FOR EACH STATEMENT EXECUTE FUNCTION public.cartouche_record_change('4758951748513395', 'geometry');

ALTER TABLE public.samples_sdogeom ENABLE ALWAYS TRIGGER cartouche_truncate;


--
-- Name: shops cartouche_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_truncate BEFORE TRUNCATE ON public.shops FOR EACH STATEMENT EXECUTE FUNCTION public.cartouche_record_change('3866826813407497', 'attributes');

ALTER TABLE public.shops ENABLE ALWAYS TRIGGER cartouche_truncate;


--
-- Name: shops_sdogeom cartouche_truncate; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER cartouche_truncate BEFORE TRUNCATE ON public.shops_sdogeom FOR EACH STATEMENT EXECUTE FUNCTION public.cartouche_record_change('3866826813407497', 'geometry');

ALTER TABLE public.shops_sdogeom ENABLE ALWAYS TRIGGER cartouche_truncate;


--
-- Name: FUNCTION cartouche_record_change(); Type: ACL; Schema: public; Owner: -
--

REVOKE ALL ON FUNCTION public.cartouche_record_change() FROM PUBLIC;


--
-- Name: FUNCTION cartouche_record_commit(); Type: ACL; Schema: public; Owner: -
--

REVOKE ALL ON FUNCTION public.cartouche_record_commit() FROM PUBLIC;


--
-- Name: TABLE cartouche_settings; Type: ACL; Schema: public; Owner: -
--

GRANT SELECT ON TABLE public.cartouche_settings TO PUBLIC;


--
-- PostgreSQL database dump complete
--


