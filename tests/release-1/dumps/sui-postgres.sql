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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.__diesel_schema_migrations (
    version character varying(50) NOT NULL,
    run_on timestamp without time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE public.__supra_indexer_replicas (
    id integer NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    backend integer NOT NULL,
    jobs text NOT NULL
);
CREATE TABLE public.__supra_indexer_versions (
    version bigint NOT NULL
);
CREATE TABLE public.block_heights (
    name text NOT NULL,
    block_height bigint NOT NULL,
    first_block bigint NOT NULL,
    chain_id text NOT NULL,
    event_type text,
    fingerprint text,
    generation bigint NOT NULL,
    inputs text,
    problem text,
    landmark text,
    holder integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.deposit (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone NOT NULL,
    tx_sender text,
    coin_type text NOT NULL,
    account text NOT NULL,
    amount numeric(20,0) NOT NULL
);
CREATE TABLE public.fill (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone NOT NULL,
    tx_sender text NOT NULL,
    pool_id text NOT NULL,
    order_id numeric(39,0) NOT NULL,
    price numeric(20,0) NOT NULL,
    quantity numeric(20,0) NOT NULL,
    taker_is_bid boolean NOT NULL,
    asset text NOT NULL,
    "timestamp" numeric(20,0) NOT NULL
);
CREATE TABLE public.handled (
    block_height bigint NOT NULL
);
CREATE TABLE public.ingestion_errors (
    collector text NOT NULL,
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    reason text NOT NULL,
    raw_event text NOT NULL,
    details text,
    resolved boolean NOT NULL
);
CREATE TABLE public.samples (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    type_args jsonb NOT NULL,
    flag boolean NOT NULL,
    tiny smallint NOT NULL,
    small integer NOT NULL,
    medium bigint NOT NULL,
    larger numeric(39,0) NOT NULL,
    largest numeric(78,0) NOT NULL,
    label text NOT NULL,
    bytes bytea NOT NULL,
    digest bytea NOT NULL,
    maybe numeric(20,0),
    legs jsonb NOT NULL,
    side jsonb NOT NULL,
    anything jsonb NOT NULL
);
CREATE TABLE public.trade (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone,
    tx_sender text NOT NULL,
    mint text NOT NULL,
    trader text NOT NULL,
    sequence numeric(20,0) NOT NULL,
    sol_amount numeric(20,0) NOT NULL,
    token_amount numeric(20,0) NOT NULL,
    is_buy boolean NOT NULL,
    "timestamp" bigint NOT NULL,
    symbol text,
    fee double precision,
    change numeric(39,0)
);
INSERT INTO public.__diesel_schema_migrations VALUES ('202612261053330000', '2026-12-26 10:55:30.550131');
INSERT INTO public.__diesel_schema_migrations VALUES ('202612261053330001', '2026-12-26 10:55:30.550131');
INSERT INTO public.__supra_indexer_versions VALUES (1);
INSERT INTO public.block_heights VALUES ('fill', 3, 1, '3iBnLWYqNpsnUpN38wuBAhZEPv3G7gcYxi5rb4Esqkce', '0xde::order_info::OrderFilled', '5e27b573da49d5c5', 0, NULL, NULL, '3 6MbFeb3RkLx7AEppTRNGwaqXrc5j7tUxmuk6Sh1z3YVB', 2067832300);
INSERT INTO public.block_heights VALUES ('print:fill', 3, 1, '3iBnLWYqNpsnUpN38wuBAhZEPv3G7gcYxi5rb4Esqkce', NULL, 'sink', 1, '{"fill":0}', NULL, NULL, 2067832300);
INSERT INTO public.fill VALUES (1, 0, 'G566qAYdzHRg8EZLyU3oGZhZri6d2XpsnHZrScQX697Z', '2023-11-14 22:13:20.25+00', '0x000000000000000000000000000000000000000000000000000000000000000a', '0xf208dfa2e631672c6a3b73ca9526a639dc035f90918a7e8ce55f4647abb99243', 261101380248248259639536918694367929155, 13067230, 10643143971, true, '5f1e0c3b7a9d2846e0b1c5d7f3a29486c1d0e7b5a3f29c8d6e4b0a1f7c3d5e90::simulated::USD', 1);
INSERT INTO public.fill VALUES (2, 0, 'Ffxn2vqhtiD1rrpiZ29h5ChqGEyA3vxJk31vTgsaPLCY', '2023-11-14 22:13:20.5+00', '0x000000000000000000000000000000000000000000000000000000000000000a', '0xb1bed1b6cdbd33a83dfeb5aae597dc8886461af303bb583db0e16f4d76de63c7', 325518586199016945435335325569011175590, 6639748, 805368009356, true, '0000000000000000000000000000000000000000000000000000000000000002::sui::SUI', 2);
INSERT INTO public.fill VALUES (3, 0, 'GZAqWQpWhhufC8xov2FVymu3sFmFjKDHdLDuVt58WjuV', '2023-11-14 22:13:20.75+00', '0x000000000000000000000000000000000000000000000000000000000000000a', '0x2b4a4779ad41891f0daf55b81aea4db6f8008338b9e973e12d3055d139f70ac8', 224061393164549934504891532047479099928, 16316486, 738613396814, true, '5f1e0c3b7a9d2846e0b1c5d7f3a29486c1d0e7b5a3f29c8d6e4b0a1f7c3d5e90::simulated::USD', 3);
ALTER TABLE ONLY public.__diesel_schema_migrations
    ADD CONSTRAINT __diesel_schema_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.__supra_indexer_replicas
    ADD CONSTRAINT __supra_indexer_replicas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.__supra_indexer_versions
    ADD CONSTRAINT __supra_indexer_versions_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.block_heights
    ADD CONSTRAINT block_heights_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.deposit
    ADD CONSTRAINT deposit_pkey_e0e445d5 PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.fill
    ADD CONSTRAINT fill_pkey_f02a7608 PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.handled
    ADD CONSTRAINT handled_pkey PRIMARY KEY (block_height);
ALTER TABLE ONLY public.ingestion_errors
    ADD CONSTRAINT ingestion_errors_pkey PRIMARY KEY (collector, block_height, event_index);
ALTER TABLE ONLY public.samples
    ADD CONSTRAINT samples_pkey_3b48dddc PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.trade
    ADD CONSTRAINT trade_pkey_c4e2f4d9 PRIMARY KEY (block_height, event_index);
CREATE INDEX deposit_account_idx_a602b4ee ON public.deposit USING btree (account, block_height, event_index);
CREATE INDEX samples_flag_tiny_idx_bee05294 ON public.samples USING btree (flag, tiny, block_height, event_index);
CREATE INDEX samples_label_idx_787027ae ON public.samples USING spgist (label);
