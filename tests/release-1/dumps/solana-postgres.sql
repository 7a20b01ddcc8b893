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
CREATE TABLE public.__supra_indexer_solana_versions (
    version bigint NOT NULL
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
CREATE TABLE public.program_transactions (
    program_id text NOT NULL,
    slot bigint NOT NULL,
    "position" bigint NOT NULL,
    signature text NOT NULL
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
CREATE TABLE public.transactions (
    signature text NOT NULL,
    slot bigint NOT NULL,
    block_time timestamp with time zone,
    success boolean NOT NULL,
    fee numeric(20,0) NOT NULL,
    raw jsonb NOT NULL
);
INSERT INTO public.__diesel_schema_migrations VALUES ('202612261053330000', '2026-12-26 10:55:31.235298');
INSERT INTO public.__diesel_schema_migrations VALUES ('202612261053330001', '2026-12-26 10:55:31.235298');
INSERT INTO public.__supra_indexer_solana_versions VALUES (1);
INSERT INTO public.__supra_indexer_versions VALUES (1);
INSERT INTO public.block_heights VALUES ('trade', 3, 1, 'TestGenesis11111111111111111111111111111111', 'TestMarket111111111111111111111111111111111::TradeEvent', 'df70d7bb9a5e0a42 bddb7fd34ee661ee via log', 0, NULL, NULL, '3 45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5', 188120404);
INSERT INTO public.block_heights VALUES ('program:TestMarket111111111111111111111111111111111', 3, 1, 'TestGenesis11111111111111111111111111111111', 'every transaction', 'hand-written  via any', 0, NULL, NULL, '3 45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5', 188120404);
INSERT INTO public.block_heights VALUES ('print:trade', 3, 1, 'TestGenesis11111111111111111111111111111111', NULL, 'sink', 1, '{"trade":0}', NULL, NULL, 188120404);
INSERT INTO public.program_transactions VALUES ('TestMarket111111111111111111111111111111111', 1, 0, '4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX');
INSERT INTO public.program_transactions VALUES ('TestMarket111111111111111111111111111111111', 2, 0, '4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi');
INSERT INTO public.program_transactions VALUES ('TestMarket111111111111111111111111111111111', 3, 0, '45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5');
INSERT INTO public.trade VALUES (1, 1, '4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX', '2026-09-21 14:13:20+00', 'TestPayer1111111111111111111111111111111111', '97dkjJHBcXGQh1mCDomFGbVg2t6CceZAEc4sfSCuGzqD', 'C6YFzRcQgPjdxZPb9hdXxaS2f5W8BnFuya356vMvVtFg', 1, 16467603519, 876926991939007, false, 1797810805, 'SILVER', NULL, NULL);
INSERT INTO public.trade VALUES (2, 1, '4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi', '2026-09-21 14:13:20+00', 'TestPayer1111111111111111111111111111111111', '8Psx1TBBg4fJN3Q64T8fSfU14twjhCHxiaGm1m7GkQUL', '7zuGoJrm2wvr7rXHshyD4KjQDtjYZcw7U9rLkmT3WjRq', 2, 49862881062, 445585928495972, true, 1793790001, 'GOLD', 0.5, -170141183460469231731687303715884105728);
INSERT INTO public.trade VALUES (3, 1, '45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5', '2026-09-21 14:13:20+00', 'TestPayer1111111111111111111111111111111111', '97dkjJHBcXGQh1mCDomFGbVg2t6CceZAEc4sfSCuGzqD', 'ph8sMQzgo4kfXJGjYgozUKQ4sQg1oZ7t7P7Wkn8QGJn', 3, 27057011884, 1094980852185896, false, 1798566731, 'SILVER', NULL, NULL);
INSERT INTO public.transactions VALUES ('4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX', 1, '2026-09-21 14:13:20+00', true, 5000, '{"meta": {"err": null, "fee": 5000, "logMessages": ["Program TestMarket111111111111111111111111111111111 invoke [1]", "Program data: vdt/007mYe54kInAbMv9de4Vcb2TrOtTqd37x+Q5zs57AbdxKuHEqKTbzeUWY0fXm7B19gA1wtFnfwJ1wn5ZRd46YUO7PN5vAQAAAAAAAAA/sIvVAwAAAL812XmPHQMAAHVqKGsAAAAABgAAAFNJTFZFUg==", "Program TestMarket111111111111111111111111111111111 consumed 2000 of 200000 compute units", "Program TestMarket111111111111111111111111111111111 success"], "loadedAddresses": {"readonly": [], "writable": []}, "innerInstructions": [], "computeUnitsConsumed": 2000}, "slot": 1, "version": "legacy", "blockTime": 1790000000, "transaction": {"message": {"header": {"numRequiredSignatures": 1, "numReadonlySignedAccounts": 0, "numReadonlyUnsignedAccounts": 1}, "accountKeys": ["TestPayer1111111111111111111111111111111111", "TestVau1t1111111111111111111111111111111111", "TestMarket111111111111111111111111111111111"], "instructions": [{"data": "", "accounts": [1], "stackHeight": null, "programIdIndex": 2}], "recentBlockhash": "TestHash11111111111111111111111111111111111"}, "signatures": ["4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX"]}, "transactionIndex": 0}');
INSERT INTO public.transactions VALUES ('4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi', 2, '2026-09-21 14:13:20+00', true, 5000, '{"meta": {"err": null, "fee": 5000, "logMessages": ["Program TestMarket111111111111111111111111111111111 invoke [1]", "Program data: vdt/007mYe5t3jGfK1sMJxnxUxMAkJPoygiBUizx3pkz/YXLuB6/1Wf7VQ5pGxiyheQJQHMOALAfPVZJmjBQT1VptYOWAAvwAgAAAAAAAAAmLw+cCwAAAGQj/A5ClQEAATEQ62oAAAAABAAAAEdPTEQBAAAAAAAA4D8AAAAAAAAAAAAAAAAAAACA", "Program TestMarket111111111111111111111111111111111 consumed 2000 of 200000 compute units", "Program TestMarket111111111111111111111111111111111 success"], "loadedAddresses": {"readonly": [], "writable": []}, "innerInstructions": [], "computeUnitsConsumed": 2000}, "slot": 2, "version": "legacy", "blockTime": 1790000000, "transaction": {"message": {"header": {"numRequiredSignatures": 1, "numReadonlySignedAccounts": 0, "numReadonlyUnsignedAccounts": 1}, "accountKeys": ["TestPayer1111111111111111111111111111111111", "TestVau1t1111111111111111111111111111111111", "TestMarket111111111111111111111111111111111"], "instructions": [{"data": "", "accounts": [1], "stackHeight": null, "programIdIndex": 2}], "recentBlockhash": "TestHash11111111111111111111111111111111111"}, "signatures": ["4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi"]}, "transactionIndex": 0}');
INSERT INTO public.transactions VALUES ('45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5', 3, '2026-09-21 14:13:20+00', true, 5000, '{"meta": {"err": null, "fee": 5000, "logMessages": ["Program TestMarket111111111111111111111111111111111 invoke [1]", "Program data: vdt/007mYe54kInAbMv9de4Vcb2TrOtTqd37x+Q5zs57AbdxKuHEqAw3rfeXOeTDDJyr9FWEuxNT/27276MS/0XnIgIRihqLAwAAAAAAAACsPLlMBgAAACj7uhjh4wMAAEvzM2sAAAAABgAAAFNJTFZFUg==", "Program TestMarket111111111111111111111111111111111 consumed 2000 of 200000 compute units", "Program TestMarket111111111111111111111111111111111 success"], "loadedAddresses": {"readonly": [], "writable": []}, "innerInstructions": [], "computeUnitsConsumed": 2000}, "slot": 3, "version": "legacy", "blockTime": 1790000000, "transaction": {"message": {"header": {"numRequiredSignatures": 1, "numReadonlySignedAccounts": 0, "numReadonlyUnsignedAccounts": 1}, "accountKeys": ["TestPayer1111111111111111111111111111111111", "TestVau1t1111111111111111111111111111111111", "TestMarket111111111111111111111111111111111"], "instructions": [{"data": "", "accounts": [1], "stackHeight": null, "programIdIndex": 2}], "recentBlockhash": "TestHash11111111111111111111111111111111111"}, "signatures": ["45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5"]}, "transactionIndex": 0}');
ALTER TABLE ONLY public.__diesel_schema_migrations
    ADD CONSTRAINT __diesel_schema_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.__supra_indexer_replicas
    ADD CONSTRAINT __supra_indexer_replicas_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.__supra_indexer_solana_versions
    ADD CONSTRAINT __supra_indexer_solana_versions_pkey PRIMARY KEY (version);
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
ALTER TABLE ONLY public.program_transactions
    ADD CONSTRAINT program_transactions_pkey PRIMARY KEY (program_id, slot, "position");
ALTER TABLE ONLY public.samples
    ADD CONSTRAINT samples_pkey_3b48dddc PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.signature_bookmarks
    ADD CONSTRAINT signature_bookmarks_pkey PRIMARY KEY (program_id, slot);
ALTER TABLE ONLY public.trade
    ADD CONSTRAINT trade_pkey_c4e2f4d9 PRIMARY KEY (block_height, event_index);
ALTER TABLE ONLY public.transactions
    ADD CONSTRAINT transactions_pkey PRIMARY KEY (signature);
CREATE INDEX deposit_account_idx_a602b4ee ON public.deposit USING btree (account, block_height, event_index);
CREATE INDEX program_transactions_signature ON public.program_transactions USING btree (signature);
CREATE INDEX samples_flag_tiny_idx_bee05294 ON public.samples USING btree (flag, tiny, block_height, event_index);
CREATE INDEX samples_label_idx_787027ae ON public.samples USING spgist (label);
