PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE IF NOT EXISTS "block_heights" (
    "name" text NOT NULL PRIMARY KEY,
    "block_height" bigint NOT NULL,
    "first_block" bigint NOT NULL,
    "chain_id" text NOT NULL,
    "event_type" text,
    "fingerprint" text,
    "generation" bigint NOT NULL,
    "inputs" text,
    "problem" text,
    "landmark" text,
    "holder" integer NOT NULL DEFAULT 0
);
INSERT INTO block_heights VALUES('print:trade',3,1,'TestGenesis11111111111111111111111111111111',NULL,'sink',1,'{"trade":0}',NULL,NULL,0);
INSERT INTO block_heights VALUES('trade',3,1,'TestGenesis11111111111111111111111111111111','TestMarket111111111111111111111111111111111::TradeEvent','df70d7bb9a5e0a42 bddb7fd34ee661ee via log',0,NULL,NULL,'3 45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5',0);
INSERT INTO block_heights VALUES('program:TestMarket111111111111111111111111111111111',3,1,'TestGenesis11111111111111111111111111111111','every transaction','hand-written  via any',0,NULL,NULL,'3 45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5',0);
CREATE TABLE IF NOT EXISTS "__supra_indexer_replicas" (
    "id" integer NOT NULL PRIMARY KEY,
    "seen_at" timestamptz NOT NULL,
    "backend" integer NOT NULL,
    "jobs" text NOT NULL
);
CREATE TABLE IF NOT EXISTS "ingestion_errors" (
    "collector" text NOT NULL,
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "reason" text NOT NULL,
    "raw_event" text NOT NULL,
    "details" text,
    "resolved" boolean NOT NULL,
    PRIMARY KEY ("collector", "block_height", "event_index")
);
CREATE TABLE __supra_indexer_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_versions VALUES(1);
CREATE TABLE transactions (
            signature text NOT NULL PRIMARY KEY,
            slot bigint NOT NULL,
            block_time text,
            success integer NOT NULL,
            fee  NOT NULL,
            raw text NOT NULL
        );
INSERT INTO transactions VALUES('4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX',1,'2026-09-21T14:13:20.000000Z',1,5000,'{"blockTime":1790000000,"meta":{"computeUnitsConsumed":2000,"err":null,"fee":5000,"innerInstructions":[],"loadedAddresses":{"readonly":[],"writable":[]},"logMessages":["Program TestMarket111111111111111111111111111111111 invoke [1]","Program data: vdt/007mYe54kInAbMv9de4Vcb2TrOtTqd37x+Q5zs57AbdxKuHEqKTbzeUWY0fXm7B19gA1wtFnfwJ1wn5ZRd46YUO7PN5vAQAAAAAAAAA/sIvVAwAAAL812XmPHQMAAHVqKGsAAAAABgAAAFNJTFZFUg==","Program TestMarket111111111111111111111111111111111 consumed 2000 of 200000 compute units","Program TestMarket111111111111111111111111111111111 success"]},"slot":1,"transaction":{"message":{"accountKeys":["TestPayer1111111111111111111111111111111111","TestVau1t1111111111111111111111111111111111","TestMarket111111111111111111111111111111111"],"header":{"numReadonlySignedAccounts":0,"numReadonlyUnsignedAccounts":1,"numRequiredSignatures":1},"instructions":[{"accounts":[1],"data":"","programIdIndex":2,"stackHeight":null}],"recentBlockhash":"TestHash11111111111111111111111111111111111"},"signatures":["4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX"]},"transactionIndex":0,"version":"legacy"}');
INSERT INTO transactions VALUES('4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi',2,'2026-09-21T14:13:20.000000Z',1,5000,'{"blockTime":1790000000,"meta":{"computeUnitsConsumed":2000,"err":null,"fee":5000,"innerInstructions":[],"loadedAddresses":{"readonly":[],"writable":[]},"logMessages":["Program TestMarket111111111111111111111111111111111 invoke [1]","Program data: vdt/007mYe5t3jGfK1sMJxnxUxMAkJPoygiBUizx3pkz/YXLuB6/1Wf7VQ5pGxiyheQJQHMOALAfPVZJmjBQT1VptYOWAAvwAgAAAAAAAAAmLw+cCwAAAGQj/A5ClQEAATEQ62oAAAAABAAAAEdPTEQBAAAAAAAA4D8AAAAAAAAAAAAAAAAAAACA","Program TestMarket111111111111111111111111111111111 consumed 2000 of 200000 compute units","Program TestMarket111111111111111111111111111111111 success"]},"slot":2,"transaction":{"message":{"accountKeys":["TestPayer1111111111111111111111111111111111","TestVau1t1111111111111111111111111111111111","TestMarket111111111111111111111111111111111"],"header":{"numReadonlySignedAccounts":0,"numReadonlyUnsignedAccounts":1,"numRequiredSignatures":1},"instructions":[{"accounts":[1],"data":"","programIdIndex":2,"stackHeight":null}],"recentBlockhash":"TestHash11111111111111111111111111111111111"},"signatures":["4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi"]},"transactionIndex":0,"version":"legacy"}');
INSERT INTO transactions VALUES('45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5',3,'2026-09-21T14:13:20.000000Z',1,5000,'{"blockTime":1790000000,"meta":{"computeUnitsConsumed":2000,"err":null,"fee":5000,"innerInstructions":[],"loadedAddresses":{"readonly":[],"writable":[]},"logMessages":["Program TestMarket111111111111111111111111111111111 invoke [1]","Program data: vdt/007mYe54kInAbMv9de4Vcb2TrOtTqd37x+Q5zs57AbdxKuHEqAw3rfeXOeTDDJyr9FWEuxNT/27276MS/0XnIgIRihqLAwAAAAAAAACsPLlMBgAAACj7uhjh4wMAAEvzM2sAAAAABgAAAFNJTFZFUg==","Program TestMarket111111111111111111111111111111111 consumed 2000 of 200000 compute units","Program TestMarket111111111111111111111111111111111 success"]},"slot":3,"transaction":{"message":{"accountKeys":["TestPayer1111111111111111111111111111111111","TestVau1t1111111111111111111111111111111111","TestMarket111111111111111111111111111111111"],"header":{"numReadonlySignedAccounts":0,"numReadonlyUnsignedAccounts":1,"numRequiredSignatures":1},"instructions":[{"accounts":[1],"data":"","programIdIndex":2,"stackHeight":null}],"recentBlockhash":"TestHash11111111111111111111111111111111111"},"signatures":["45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5"]},"transactionIndex":0,"version":"legacy"}');
CREATE TABLE program_transactions (
            program_id text NOT NULL,
            slot bigint NOT NULL,
            position bigint NOT NULL,
            signature text NOT NULL,
            PRIMARY KEY (program_id, slot, position)
        );
INSERT INTO program_transactions VALUES('TestMarket111111111111111111111111111111111',1,0,'4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX');
INSERT INTO program_transactions VALUES('TestMarket111111111111111111111111111111111',2,0,'4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi');
INSERT INTO program_transactions VALUES('TestMarket111111111111111111111111111111111',3,0,'45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5');
CREATE TABLE signature_bookmarks (
            program_id text NOT NULL,
            slot bigint NOT NULL,
            signature text NOT NULL,
            PRIMARY KEY (program_id, slot)
        );
CREATE TABLE __supra_indexer_solana_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_solana_versions VALUES(1);
CREATE TABLE __diesel_schema_migrations (
       version VARCHAR(50) PRIMARY KEY NOT NULL,
       run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO __diesel_schema_migrations VALUES('202612261053330000','2026-12-26 10:55:31');
INSERT INTO __diesel_schema_migrations VALUES('202612261053330001','2026-12-26 10:55:31');
CREATE TABLE IF NOT EXISTS "deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "fill" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "order_id" NOT NULL,
    "price" NOT NULL,
    "quantity" NOT NULL,
    "taker_is_bid" integer NOT NULL,
    "asset" text NOT NULL,
    "timestamp" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "samples" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "type_args" text NOT NULL,
    "flag" integer NOT NULL,
    "tiny" integer NOT NULL,
    "small" integer NOT NULL,
    "medium" bigint NOT NULL,
    "larger" NOT NULL,
    "largest" NOT NULL,
    "label" text NOT NULL,
    "bytes" blob NOT NULL,
    "digest" blob NOT NULL,
    "maybe",
    "legs" text NOT NULL,
    "side" text NOT NULL,
    "anything" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "trade" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "trader" text NOT NULL,
    "sequence" NOT NULL,
    "sol_amount" NOT NULL,
    "token_amount" NOT NULL,
    "is_buy" integer NOT NULL,
    "timestamp" bigint NOT NULL,
    "symbol" text,
    "fee" real,
    "change",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
INSERT INTO trade VALUES(1,1,'4wrebX371pN39enanDLvHDv4o2QagJPe7b8e7noQu5wR1PcToMkHEPoMF7aaUy7EU5fcjtYMvaDxK9BTZatCWrpX','2026-09-21T14:13:20.000000Z','TestPayer1111111111111111111111111111111111','97dkjJHBcXGQh1mCDomFGbVg2t6CceZAEc4sfSCuGzqD','C6YFzRcQgPjdxZPb9hdXxaS2f5W8BnFuya356vMvVtFg',1,16467603519,876926991939007,0,1797810805,'SILVER',NULL,NULL);
INSERT INTO trade VALUES(2,1,'4CdtDbreiwm67QTyBbLJUYgsoKaZNv5SMVsYpi5akJFZtAZVSvrEbHG8hCsLJMLFk1wr7D5yKAe911UsGRA3XEKi','2026-09-21T14:13:20.000000Z','TestPayer1111111111111111111111111111111111','8Psx1TBBg4fJN3Q64T8fSfU14twjhCHxiaGm1m7GkQUL','7zuGoJrm2wvr7rXHshyD4KjQDtjYZcw7U9rLkmT3WjRq',2,49862881062,445585928495972,1,1793790001,'GOLD',0.5,'-170141183460469231731687303715884105728');
INSERT INTO trade VALUES(3,1,'45WueVy1pRh9mptxjFvr69KW54Hy5UFRwAEpxaNLzrVifbznyz5ufD8nmnCJeybF7d36F2aDK3NW6tRfgRnPKnJ5','2026-09-21T14:13:20.000000Z','TestPayer1111111111111111111111111111111111','97dkjJHBcXGQh1mCDomFGbVg2t6CceZAEc4sfSCuGzqD','ph8sMQzgo4kfXJGjYgozUKQ4sQg1oZ7t7P7Wkn8QGJn',3,27057011884,1094980852185896,0,1798566731,'SILVER',NULL,NULL);
CREATE TABLE handled (block_height bigint NOT NULL PRIMARY KEY);
CREATE INDEX program_transactions_signature ON program_transactions (signature);
CREATE VIEW tracked_programs AS SELECT
            substr(name, length('program:') + 1) AS program_id,
            substr(landmark, instr(landmark, ' ') + 1) AS last_seen_signature,
            CAST(substr(landmark, 1, instr(landmark, ' ') - 1) AS bigint) AS last_seen_slot,
            first_block AS first_slot,
            block_height AS indexed_slot
        FROM block_heights WHERE name LIKE 'program:%';
CREATE INDEX "deposit_account_idx_a602b4ee"
    ON "deposit" ("account");
CREATE INDEX "samples_flag_tiny_idx_bee05294"
    ON "samples" ("flag", "tiny");
CREATE INDEX "samples_label_idx_787027ae"
    ON "samples" ("label");
COMMIT;
