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
INSERT INTO block_heights VALUES('handled',3,1,'255',NULL,'1 of deposit',1,'{"deposit":0}',NULL,NULL,0);
INSERT INTO block_heights VALUES('print:samples',3,1,'255',NULL,'sink',1,'{"samples":0}',NULL,NULL,0);
INSERT INTO block_heights VALUES('print:deposit',3,1,'255',NULL,'sink',1,'{"deposit":0}',NULL,NULL,0);
INSERT INTO block_heights VALUES('samples',3,1,'255','0xa::types::Sample<_, u8>','d899a2e375ee1cd4',0,NULL,NULL,NULL,0);
INSERT INTO block_heights VALUES('deposit',3,1,'255','0x1::coin::CoinDeposit','6f74a687687cc5d6 with block details',0,NULL,NULL,NULL,0);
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
INSERT INTO ingestion_errors VALUES('deposit',2,0,'0xdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743f','field `amount`: expected u64, found "2?"','{"account":"0xb0b","amount":"2?","coin_type":"coin"}','{"block_time":"2026-09-21T14:00:00.440000Z","tx_sender":null,"type_args":[]}',0);
CREATE TABLE __supra_indexer_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_versions VALUES(1);
CREATE TABLE __diesel_schema_migrations (
       version VARCHAR(50) PRIMARY KEY NOT NULL,
       run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO __diesel_schema_migrations VALUES('202612261053330000','2026-12-26 10:55:30');
INSERT INTO __diesel_schema_migrations VALUES('202612261053330001','2026-12-26 10:55:30');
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
INSERT INTO deposit VALUES(1,0,'0x3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a','2026-09-21T14:00:00.220000Z','0x3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a','coin','0x0000000000000000000000000000000000000000000000000000000000000b0b','000000000000000000000000000000000000000000000000000000000018446744073709551614');
INSERT INTO deposit VALUES(3,0,'0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054','2026-09-21T14:00:00.660000Z',NULL,'coin','0x0000000000000000000000000000000000000000000000000000000000000b0b','000000000000000000000000000000000000000000000000000000000018446744073709551612');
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
INSERT INTO samples VALUES(1,0,'0x3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a','["0x1::coin::Coin<u64>","u8"]',1,255,65535,4294967295,1,'000000009999999999999999999999999999999999999999999999999999999999999999999999','''"\é',X'00ff',X'0102',NULL,'[{"to":"0x000000000000000000000000000000000000000000000000000000000000000b","amountIn":"5","side":{"__variant__":"Buy","limit":"9"}}]','{"__variant__":"Sell"}','{"vec":["0x1"]}');
INSERT INTO samples VALUES(2,0,'0xdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743f','["0x1::coin::Coin<u64>","u8"]',1,255,65535,4294967295,2,'000000009999999999999999999999999999999999999999999999999999999999999999999999','''"\é',X'00ff',X'0102',2,'[{"to":"0x000000000000000000000000000000000000000000000000000000000000000b","amountIn":"5","side":{"__variant__":"Buy","limit":"9"}}]','{"__variant__":"Sell"}','{"vec":["0x1"]}');
INSERT INTO samples VALUES(3,0,'0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054','["0x1::coin::Coin<u64>","u8"]',1,255,65535,4294967295,3,'000000009999999999999999999999999999999999999999999999999999999999999999999999','''"\é',X'00ff',X'0102',3,'[{"to":"0x000000000000000000000000000000000000000000000000000000000000000b","amountIn":"5","side":{"__variant__":"Buy","limit":"9"}}]','{"__variant__":"Sell"}','{"vec":["0x1"]}');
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
CREATE TABLE handled (block_height bigint NOT NULL PRIMARY KEY);
INSERT INTO handled VALUES(1);
INSERT INTO handled VALUES(3);
CREATE INDEX "deposit_account_idx_a602b4ee"
    ON "deposit" ("account");
CREATE INDEX "samples_flag_tiny_idx_bee05294"
    ON "samples" ("flag", "tiny");
CREATE INDEX "samples_label_idx_787027ae"
    ON "samples" ("label");
COMMIT;
