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
INSERT INTO public.__diesel_schema_migrations VALUES ('202612261053330000', '2026-12-26 10:55:29.711198');
INSERT INTO public.__diesel_schema_migrations VALUES ('202612261053330001', '2026-12-26 10:55:29.711198');
INSERT INTO public.__supra_indexer_versions VALUES (1);
INSERT INTO public.block_heights VALUES ('samples', 3, 1, '255', '0xa::types::Sample<_, u8>', 'd899a2e375ee1cd4', 0, NULL, NULL, NULL, 1629974264);
INSERT INTO public.block_heights VALUES ('deposit', 3, 1, '255', '0x1::coin::CoinDeposit', '6f74a687687cc5d6 with block details', 0, NULL, NULL, NULL, 1629974264);
INSERT INTO public.block_heights VALUES ('print:deposit', 3, 1, '255', NULL, 'sink', 1, '{"deposit":0}', NULL, NULL, 1629974264);
INSERT INTO public.block_heights VALUES ('handled', 3, 1, '255', NULL, '1 of deposit', 1, '{"deposit":0}', NULL, NULL, 1629974264);
INSERT INTO public.block_heights VALUES ('print:samples', 3, 1, '255', NULL, 'sink', 1, '{"samples":0}', NULL, NULL, 1629974264);
INSERT INTO public.deposit VALUES (1, 0, '0x3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a', '2026-09-21 14:00:00.22+00', '0x3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a', 'coin', '0x0000000000000000000000000000000000000000000000000000000000000b0b', 18446744073709551614);
INSERT INTO public.deposit VALUES (3, 0, '0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054', '2026-09-21 14:00:00.66+00', NULL, 'coin', '0x0000000000000000000000000000000000000000000000000000000000000b0b', 18446744073709551612);
INSERT INTO public.handled VALUES (1);
INSERT INTO public.handled VALUES (3);
INSERT INTO public.ingestion_errors VALUES ('deposit', 2, 0, '0xdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743f', 'field `amount`: expected u64, found "2?"', '{"account":"0xb0b","amount":"2?","coin_type":"coin"}', '{"block_time":"2026-09-21T14:00:00.440000Z","tx_sender":null,"type_args":[]}', false);
INSERT INTO public.samples VALUES (1, 0, '0x3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a', '["0x1::coin::Coin<u64>", "u8"]', true, 255, 65535, 4294967295, 1, 9999999999999999999999999999999999999999999999999999999999999999999999, '''"\é', '\x00ff', '\x0102', NULL, '[{"to": "0x000000000000000000000000000000000000000000000000000000000000000b", "side": {"limit": "9", "__variant__": "Buy"}, "amountIn": "5"}]', '{"__variant__": "Sell"}', '{"vec": ["0x1"]}');
INSERT INTO public.samples VALUES (2, 0, '0xdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743f', '["0x1::coin::Coin<u64>", "u8"]', true, 255, 65535, 4294967295, 2, 9999999999999999999999999999999999999999999999999999999999999999999999, '''"\é', '\x00ff', '\x0102', 2, '[{"to": "0x000000000000000000000000000000000000000000000000000000000000000b", "side": {"limit": "9", "__variant__": "Buy"}, "amountIn": "5"}]', '{"__variant__": "Sell"}', '{"vec": ["0x1"]}');
INSERT INTO public.samples VALUES (3, 0, '0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054', '["0x1::coin::Coin<u64>", "u8"]', true, 255, 65535, 4294967295, 3, 9999999999999999999999999999999999999999999999999999999999999999999999, '''"\é', '\x00ff', '\x0102', 3, '[{"to": "0x000000000000000000000000000000000000000000000000000000000000000b", "side": {"limit": "9", "__variant__": "Buy"}, "amountIn": "5"}]', '{"__variant__": "Sell"}', '{"vec": ["0x1"]}');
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
