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
INSERT INTO block_heights VALUES('latest_vault',3,1,'3iBnLWYqNpsnUpN38wuBAhZEPv3G7gcYxi5rb4Esqkce',NULL,'1 of vault into latest_vault#fcf3095314c6f570-592ddb1b756bf548',1,'{"vault":0}',NULL,'{"vault":3}',0);
INSERT INTO block_heights VALUES('print:vault',3,1,'3iBnLWYqNpsnUpN38wuBAhZEPv3G7gcYxi5rb4Esqkce',NULL,'sink',1,'{"vault":0}',NULL,NULL,0);
INSERT INTO block_heights VALUES('vault',3,1,'3iBnLWYqNpsnUpN38wuBAhZEPv3G7gcYxi5rb4Esqkce','0xde::vault::Vault','050922310e44a205',0,NULL,NULL,'3 DqVq4yh3rAiPrZPE73hd4vLf7hkUsmQ7T3htdPbogBKc',0);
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
CREATE TABLE __supra_indexer_removals (
             id integer PRIMARY KEY,
             entity text NOT NULL,
             block_height bigint NOT NULL,
             unix_micros bigint NOT NULL,
             key text
         );
CREATE TABLE __supra_indexer_entity_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_entity_versions VALUES(1);
CREATE TABLE __supra_indexer_set_aside (
    sink text NOT NULL,
    block_height bigint NOT NULL,
    event_index bigint NOT NULL,
    id text NOT NULL,
    is_removal boolean NOT NULL,
    row_json text NOT NULL,
    reason text NOT NULL,
    is_due boolean NOT NULL,
    PRIMARY KEY (sink, block_height, event_index, id)
);
CREATE TABLE __supra_indexer_sink_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_sink_versions VALUES(1);
CREATE TABLE __diesel_schema_migrations (
       version VARCHAR(50) PRIMARY KEY NOT NULL,
       run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO __diesel_schema_migrations VALUES('202701020445160000','2027-01-02 04:48:21');
CREATE TABLE IF NOT EXISTS "bar" (
    "coin" text NOT NULL,
    "period" bigint NOT NULL,
    "start" text NOT NULL,
    "open" real NOT NULL,
    "high" real NOT NULL,
    "low" real NOT NULL,
    "close" real NOT NULL,
    "volume" NOT NULL,
    "sales" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("coin", "period", "start")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "buy" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "type_args" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "success" integer NOT NULL,
    "vm_status" text NOT NULL,
    "gas_used" NOT NULL,
    "tx_kind" text NOT NULL,
    "multisig_address" text,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "label" (
    "seller" text NOT NULL,
    "text" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("seller")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "latest_vault" (
    "object_id" text NOT NULL,
    "amount" NOT NULL,
    "is_gone" integer NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("object_id")
) WITHOUT ROWID;
INSERT INTO latest_vault VALUES('0x000000000000000000000000000000000000000000000000000000000005afe0',2,0,2);
INSERT INTO latest_vault VALUES('0x000000000000000000000000000000000000000000000000000000000005afe1',3,0,3);
CREATE TABLE IF NOT EXISTS "listed" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "ordered_prices" text NOT NULL,
    "prices" text NOT NULL,
    "ordered_tags" blob NOT NULL,
    "tags" blob NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "opened" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "terms" text NOT NULL,
    "vault" text NOT NULL,
    "fee",
    "note" text,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" NOT NULL,
    "limit",
    "trader" text NOT NULL,
    "referrer" text,
    "rest" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "rate" (
    "coin" text NOT NULL,
    "seller" text NOT NULL,
    "percent" integer NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("coin", "seller")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "tx_function" text,
    "event_type" text NOT NULL,
    "seller" text NOT NULL,
    "coin" text NOT NULL,
    "amount" NOT NULL,
    "fee",
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "seller" (
    "address" text NOT NULL,
    "profit" text NOT NULL,
    "last_sale" text NOT NULL,
    "mean" real NOT NULL,
    "label" text,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("address")
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS "vault" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "object_id" text NOT NULL,
    "version" NOT NULL,
    "change" text NOT NULL,
    "is_gone" integer NOT NULL,
    "owner_kind" text NOT NULL,
    "owner" text,
    "field_key" text,
    "id" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
INSERT INTO vault VALUES(1,0,'G566qAYdzHRg8EZLyU3oGZhZri6d2XpsnHZrScQX697Z','2023-11-14T22:13:20.250000Z',0,'0x000000000000000000000000000000000000000000000000000000000005afe1',2002,'changed',0,'shared',NULL,NULL,'0x000000000000000000000000000000000000000000000000000000000005afe1',1);
INSERT INTO vault VALUES(2,0,'Ffxn2vqhtiD1rrpiZ29h5ChqGEyA3vxJk31vTgsaPLCY','2023-11-14T22:13:20.500000Z',0,'0x000000000000000000000000000000000000000000000000000000000005afe0',4002,'changed',0,'shared',NULL,NULL,'0x000000000000000000000000000000000000000000000000000000000005afe0',2);
INSERT INTO vault VALUES(3,0,'GZAqWQpWhhufC8xov2FVymu3sFmFjKDHdLDuVt58WjuV','2023-11-14T22:13:20.750000Z',0,'0x000000000000000000000000000000000000000000000000000000000005afe1',6002,'changed',0,'shared',NULL,NULL,'0x000000000000000000000000000000000000000000000000000000000005afe1',3);
CREATE INDEX __supra_indexer_removals_in_order
             ON __supra_indexer_removals (entity, block_height, id);
CREATE UNIQUE INDEX __supra_indexer_removals_horizon
             ON __supra_indexer_removals (entity) WHERE key IS NULL;
CREATE INDEX "bar_volume_idx_f13e5704"
    ON "bar" ("volume");
CREATE INDEX "bar_block_height_idx_e59f74f3"
    ON "bar" ("block_height");
CREATE INDEX "buy_tx_sender_idx_b5aff90f"
    ON "buy" ("tx_sender");
CREATE INDEX "label_block_height_idx_f8aa1aee"
    ON "label" ("block_height");
CREATE INDEX "latest_vault_block_height_idx_dcc789ce"
    ON "latest_vault" ("block_height");
CREATE INDEX "rate_block_height_idx_be5c8eb4"
    ON "rate" ("block_height");
CREATE INDEX "sale_seller_idx_a0ee7809"
    ON "sale" ("seller");
CREATE INDEX "seller_last_sale_mean_idx_6d218911"
    ON "seller" ("last_sale", "mean");
CREATE INDEX "seller_profit_idx_3e62081c"
    ON "seller" ("profit");
CREATE INDEX "seller_block_height_idx_a493463f"
    ON "seller" ("block_height");
COMMIT;
