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
CREATE TABLE public.__supra_indexer_set_aside (
    sink text NOT NULL,
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    id text NOT NULL,
    is_removal boolean NOT NULL,
    row_json text NOT NULL,
    reason text NOT NULL,
    is_due boolean NOT NULL
);
CREATE TABLE public.__supra_indexer_sink_versions (
    version bigint NOT NULL
);
CREATE TABLE public.__supra_indexer_solana_versions (
    version bigint NOT NULL
);
CREATE TABLE public.__supra_indexer_versions (
    version bigint NOT NULL
);
CREATE TABLE public.bar (
    coin text NOT NULL COLLATE pg_catalog."C",
    period bigint NOT NULL,
    start timestamp with time zone NOT NULL,
    open double precision NOT NULL,
    high double precision NOT NULL,
    low double precision NOT NULL,
    close double precision NOT NULL,
    volume numeric(78,0) NOT NULL,
    sales numeric(20,0) NOT NULL,
    block_height bigint NOT NULL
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
CREATE TABLE public.buy (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone NOT NULL,
    tx_sender text,
    type_args jsonb NOT NULL,
    next_event_index bigint NOT NULL,
    success boolean NOT NULL,
    vm_status text NOT NULL,
    gas_used numeric(20,0) NOT NULL,
    tx_kind text NOT NULL,
    multisig_address text,
    amount numeric(20,0) NOT NULL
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
CREATE TABLE public.label (
    seller text NOT NULL COLLATE pg_catalog."C",
    text text NOT NULL COLLATE pg_catalog."C",
    block_height bigint NOT NULL
);
CREATE TABLE public.latest_vault (
    object_id text NOT NULL COLLATE pg_catalog."C",
    amount numeric(20,0) NOT NULL,
    is_gone boolean NOT NULL,
    block_height bigint NOT NULL
);
CREATE TABLE public.listed (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone,
    tx_sender text NOT NULL,
    event_type text NOT NULL,
    ordered_prices jsonb NOT NULL,
    prices jsonb NOT NULL,
    ordered_tags bytea NOT NULL,
    tags bytea NOT NULL
);
CREATE TABLE public.opened (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone NOT NULL,
    tx_sender text NOT NULL,
    event_type text NOT NULL,
    terms jsonb NOT NULL,
    vault text NOT NULL,
    fee numeric(20,0),
    note text
);
CREATE TABLE public."order" (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone,
    tx_sender text NOT NULL,
    next_event_index bigint NOT NULL,
    outer_index bigint NOT NULL,
    inner_index bigint,
    amount numeric(20,0) NOT NULL,
    "limit" numeric(20,0),
    trader text NOT NULL,
    referrer text,
    rest jsonb NOT NULL
);
CREATE TABLE public.program_transactions (
    program_id text NOT NULL,
    slot bigint NOT NULL,
    "position" bigint NOT NULL,
    signature text NOT NULL
);
CREATE TABLE public.rate (
    coin text NOT NULL COLLATE pg_catalog."C",
    seller text NOT NULL COLLATE pg_catalog."C",
    percent smallint NOT NULL,
    block_height bigint NOT NULL
);
CREATE TABLE public.sale (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone NOT NULL,
    tx_sender text,
    tx_function text,
    event_type text NOT NULL,
    seller text NOT NULL,
    coin text NOT NULL,
    amount numeric(20,0) NOT NULL,
    fee numeric(20,0)
);
CREATE TABLE public.seller (
    address text NOT NULL COLLATE pg_catalog."C",
    profit numeric(39,0) NOT NULL,
    last_sale timestamp with time zone NOT NULL,
    mean double precision NOT NULL,
    label text COLLATE pg_catalog."C",
    block_height bigint NOT NULL
);
CREATE TABLE public.signature_bookmarks (
    program_id text NOT NULL,
    slot bigint NOT NULL,
    signature text NOT NULL
);
CREATE VIEW public.tracked_programs AS
 SELECT substr(block_heights.name, (length('program:'::text) + 1)) AS program_id,
    substr(block_heights.landmark, (strpos(block_heights.landmark, ' '::text) + 1)) AS last_seen_signature,
    (substr(block_heights.landmark, 1, (strpos(block_heights.landmark, ' '::text) - 1)))::bigint AS last_seen_slot,
    block_heights.first_block AS first_slot,
    block_heights.block_height AS indexed_slot
   FROM public.block_heights
  WHERE (block_heights.name ~~ 'program:%'::text);
CREATE TABLE public.transactions (
    signature text NOT NULL,
    slot bigint NOT NULL,
    block_time timestamp with time zone,
    success boolean NOT NULL,
    fee numeric(20,0) NOT NULL,
    raw jsonb NOT NULL
);
CREATE TABLE public.vault (
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    tx_hash text NOT NULL,
    block_time timestamp with time zone NOT NULL,
    next_event_index bigint NOT NULL,
    object_id text NOT NULL,
    version numeric(20,0) NOT NULL,
    change text NOT NULL,
    is_gone boolean NOT NULL,
    owner_kind text NOT NULL,
    owner text,
    field_key text,
    id text NOT NULL,
    amount numeric(20,0) NOT NULL
);
INSERT INTO public.__diesel_schema_migrations VALUES ('202701020445160000', '2027-01-02 04:48:22.16046');
INSERT INTO public.__supra_indexer_sink_versions VALUES (1);
INSERT INTO public.__supra_indexer_solana_versions VALUES (1);
INSERT INTO public.__supra_indexer_versions VALUES (1);
INSERT INTO public.block_heights VALUES ('order', 3, 1, 'TestGenesis11111111111111111111111111111111', 'TestMarket111111111111111111111111111111111::buy', 'cec66deb61a71ccf 66063d1201daebea', 0, NULL, NULL, '3 45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5', 864225508);
INSERT INTO public.block_heights VALUES ('print:order', 3, 1, 'TestGenesis11111111111111111111111111111111', NULL, 'sink', 1, '{"order":0}', NULL, NULL, 864225508);
INSERT INTO public."order" VALUES (1, 0, '4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX', '2026-09-21 14:13:20+00', 'TestPayer1111111111111111111111111111111111', 0, 0, NULL, 1, NULL, 'CxqvbEBWNh38BPH8hC98UyJjkDL2r9xmSPpCB7Ergefp', NULL, '[]');
INSERT INTO public."order" VALUES (2, 0, '4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi', '2026-09-21 14:13:20+00', 'TestPayer1111111111111111111111111111111111', 0, 0, NULL, 2, NULL, 'AahM8tRN6DuvictRD1vEU8yUTwJjdzaoDEKZTDDqzJGt', NULL, '[]');
INSERT INTO public."order" VALUES (3, 0, '45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5', '2026-09-21 14:13:20+00', 'TestPayer1111111111111111111111111111111111', 0, 0, NULL, 3, NULL, 'GFsDvjHNbKrSwkuTBNzKr1bAbZ1jx3ZwuJmGvYaqXXd9', NULL, '[]');
ALTER TABLE ONLY public.__diesel_schema_migrations
    ADD CONSTRAINT __diesel_schema_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.__supra_indexer_replicas
    ADD CONSTRAINT __supra_indexer_replicas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.__supra_indexer_set_aside
    ADD CONSTRAINT __supra_indexer_set_aside_pkey PRIMARY KEY (sink, block_height, event_index, id);
ALTER TABLE ONLY public.__supra_indexer_sink_versions
    ADD CONSTRAINT __supra_indexer_sink_versions_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.__supra_indexer_solana_versions
    ADD CONSTRAINT __supra_indexer_solana_versions_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.__supra_indexer_versions
    ADD CONSTRAINT __supra_indexer_versions_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.bar
    ADD CONSTRAINT bar_pkey_1339461a PRIMARY KEY (coin, period, start);
ALTER TABLE ONLY public.block_heights
    ADD CONSTRAINT block_heights_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.buy
    ADD CONSTRAINT buy_pkey_135a7b4b PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.ingestion_errors
    ADD CONSTRAINT ingestion_errors_pkey PRIMARY KEY (collector, block_height, event_index);
ALTER TABLE ONLY public.label
    ADD CONSTRAINT label_pkey_8fcb623d PRIMARY KEY (seller);
ALTER TABLE ONLY public.latest_vault
    ADD CONSTRAINT latest_vault_pkey_8f6dd0dd PRIMARY KEY (object_id);
ALTER TABLE ONLY public.listed
    ADD CONSTRAINT listed_pkey_3473ca58 PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.opened
    ADD CONSTRAINT opened_pkey_0a9b8080 PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public."order"
    ADD CONSTRAINT order_pkey_81a829f7 PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.program_transactions
    ADD CONSTRAINT program_transactions_pkey PRIMARY KEY (program_id, slot, "position");
ALTER TABLE ONLY public.rate
    ADD CONSTRAINT rate_pkey_d1ce5547 PRIMARY KEY (coin, seller);
ALTER TABLE ONLY public.sale
    ADD CONSTRAINT sale_pkey_bf97a89e PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.seller
    ADD CONSTRAINT seller_pkey_b553e0d6 PRIMARY KEY (address);
ALTER TABLE ONLY public.signature_bookmarks
    ADD CONSTRAINT signature_bookmarks_pkey PRIMARY KEY (program_id, slot);
ALTER TABLE ONLY public.transactions
    ADD CONSTRAINT transactions_pkey PRIMARY KEY (signature);
ALTER TABLE ONLY public.vault
    ADD CONSTRAINT vault_pkey_0e18f80f PRIMARY KEY (block_height, event_index);
CREATE INDEX bar_block_height_idx_e59f74f3 ON public.bar USING btree (block_height);
CREATE INDEX bar_volume_idx_f13e5704 ON public.bar USING btree (volume, coin, period, start);
CREATE INDEX buy_tx_sender_idx_b5aff90f ON public.buy USING btree (tx_sender, block_height, event_index);
CREATE INDEX label_block_height_idx_f8aa1aee ON public.label USING btree (block_height);
CREATE INDEX latest_vault_block_height_idx_dcc789ce ON public.latest_vault USING btree (block_height);
CREATE INDEX program_transactions_signature ON public.program_transactions USING btree (signature);
CREATE INDEX rate_block_height_idx_be5c8eb4 ON public.rate USING btree (block_height);
CREATE INDEX sale_seller_idx_a0ee7809 ON public.sale USING btree (seller, block_height, event_index);
CREATE INDEX seller_block_height_idx_a493463f ON public.seller USING btree (block_height);
CREATE INDEX seller_last_sale_mean_idx_6d218911 ON public.seller USING btree (last_sale, mean, address);
CREATE INDEX seller_profit_idx_3e62081c ON public.seller USING btree (profit, address);
