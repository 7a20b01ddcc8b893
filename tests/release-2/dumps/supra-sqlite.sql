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
INSERT INTO block_heights VALUES('sellers',3,1,'255',NULL,'2 by block of sale, label@4e579b195beba807-eacf23693832a006, rate@2adb3685d531070a-b4998bfec61bd367 into seller#17725ca4b5660b12',1,'{"label":1,"rate":1,"sale":0}',NULL,'{"sale":3}',0);
INSERT INTO block_heights VALUES('bar',3,1,'255',NULL,'2 of sale into bar#2158bc886acc8126-ca8311a3e51295b3',1,'{"sale":0}',NULL,'{"sale":3}',0);
INSERT INTO block_heights VALUES('rate',3,1,'255',NULL,'1 by block of sale into rate#2adb3685d531070a-b4998bfec61bd367-8c284866fbba0489-lookup',1,'{"sale":0}',NULL,'{"sale":3}',0);
INSERT INTO block_heights VALUES('label',3,1,'255',NULL,'1 by block of sale into label#4e579b195beba807-eacf23693832a006-25ad03bc7837002e-lookup',1,'{"sale":0}',NULL,'{"sale":3}',0);
INSERT INTO block_heights VALUES('coin_info',3,1,'255',NULL,'1 by block of sale into coin_info#6c1bef075dbb1e07-f92ee8c3a71e2dfc-0bdaf091196bd10c-lookup',1,'{"sale":0}',NULL,'{"sale":3}',0);
INSERT INTO block_heights VALUES('print:sale',3,1,'255',NULL,'sink',1,'{"sale":0}',NULL,NULL,0);
INSERT INTO block_heights VALUES('buy',3,1,'255','0xa::market::buy','d03ba76d8bf0ba7a',0,NULL,NULL,'3 0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054',0);
INSERT INTO block_heights VALUES('sale',3,1,'255','0xa::market::Sale','58fc3ccc266f14c5 with block time with tx function with tx sender also 1fc8d9c5f6b12bf3 in 2 versions',0,NULL,NULL,'3 0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054',0);
INSERT INTO block_heights VALUES('sale/2',9223372036854775806,1,'255','0xa::market::SaleV2','added version',0,NULL,NULL,'{"last_block":0,"lowest_change":null}',0);
INSERT INTO block_heights VALUES('buy/pruned',1,1,'255',NULL,'pruned',1,NULL,NULL,NULL,0);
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
INSERT INTO __supra_indexer_versions VALUES(2);
CREATE TABLE __supra_indexer_removals (
             id integer PRIMARY KEY,
             entity text NOT NULL,
             block_height bigint NOT NULL,
             unix_micros bigint NOT NULL,
             key text
         );
INSERT INTO __supra_indexer_removals VALUES(1,'seller',3,1798865311350985,'["0x00000000000000000000000000000000000000000000000000000000000000b1"]');
CREATE TABLE __supra_indexer_entity_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_entity_versions VALUES(1);
CREATE TABLE IF NOT EXISTS "__supra_indexer_lookups" (
    "lookup" text NOT NULL,
    "key" text NOT NULL,
    "block_height" bigint NOT NULL,
    "asked_at" text NOT NULL,
    "first_answer" text,
    "error" text,
    PRIMARY KEY ("lookup", "key")
) WITHOUT ROWID;
INSERT INTO __supra_indexer_lookups VALUES('coin_info','["0xc::coins::Gold"]',1,'2027-01-02T04:48:31.337426Z','["Gold","AU","6"]',NULL);
INSERT INTO __supra_indexer_lookups VALUES('label','["0x00000000000000000000000000000000000000000000000000000000000000b0"]',2,'2027-01-02T04:48:31.334850Z','["seller 176"]',NULL);
INSERT INTO __supra_indexer_lookups VALUES('label','["0x00000000000000000000000000000000000000000000000000000000000000b1"]',1,'2027-01-02T04:48:31.334850Z','["seller 177"]',NULL);
INSERT INTO __supra_indexer_lookups VALUES('rate','["0xc::coins::Gold","0x00000000000000000000000000000000000000000000000000000000000000b0"]',2,'2027-01-02T04:48:31.346939Z','["30"]',NULL);
INSERT INTO __supra_indexer_lookups VALUES('rate','["0xc::coins::Gold","0x00000000000000000000000000000000000000000000000000000000000000b1"]',1,'2027-01-02T04:48:31.330954Z','["30"]',NULL);
CREATE TABLE __supra_indexer_lookup_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_lookup_versions VALUES(1);
CREATE TABLE IF NOT EXISTS "coin_info" (
    "coin" text NOT NULL,
    "name" text,
    "symbol" text,
    "decimals" integer,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("coin")
) WITHOUT ROWID;
INSERT INTO coin_info VALUES('0xc::coins::Gold','Gold','AU',6,1);
CREATE TABLE __supra_indexer_coin_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_coin_versions VALUES(1);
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
INSERT INTO __supra_indexer_set_aside VALUES('print:sale',2,1000000000000,'sale:2:1000000000000:98ec5048f18e728c',0,'{"amount":"2","block_height":2,"block_time":"2026-09-21T14:00:00.440000Z","coin":"0xc::coins::Gold","event_index":1000000000000,"event_type":"own::market::SaleV2","fee":"18446744073709551615","seller":"0x00000000000000000000000000000000000000000000000000000000000000b0","tx_function":"0xa::market::buy","tx_hash":"0xdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743f","tx_sender":"0x00000000000000000000000000000000000000000000000000000000000a11ce"}','not this one',0);
CREATE TABLE __supra_indexer_sink_versions (version bigint NOT NULL PRIMARY KEY);
INSERT INTO __supra_indexer_sink_versions VALUES(1);
CREATE TABLE __diesel_schema_migrations (
       version VARCHAR(50) PRIMARY KEY NOT NULL,
       run_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);
INSERT INTO __diesel_schema_migrations VALUES('202701020445160000','2027-01-02 04:48:31');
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
INSERT INTO bar VALUES('0xc::coins::Gold',60,'2026-09-21T14:00:00.000000Z',0.25,0.75,0.25,0.75,6,3,3);
INSERT INTO bar VALUES('0xc::coins::Gold',604800,'2026-09-21T00:00:00.000000Z',0.25,0.75,0.25,0.75,6,3,3);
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
INSERT INTO buy VALUES(2,0,'0xdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743f','2026-09-21T14:00:00.440000Z','0x00000000000000000000000000000000000000000000000000000000000a11ce','["0xc::coins::Gold"]',0,1,'Executed successfully',9,'user',NULL,2);
INSERT INTO buy VALUES(3,0,'0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054','2026-09-21T14:00:00.660000Z','0x00000000000000000000000000000000000000000000000000000000000a11ce','["0xc::coins::Gold"]',0,1,'Executed successfully',9,'user',NULL,3);
CREATE TABLE IF NOT EXISTS "label" (
    "seller" text NOT NULL,
    "text" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("seller")
) WITHOUT ROWID;
INSERT INTO label VALUES('0x00000000000000000000000000000000000000000000000000000000000000b0','seller 176',2);
INSERT INTO label VALUES('0x00000000000000000000000000000000000000000000000000000000000000b1','seller 177',1);
CREATE TABLE IF NOT EXISTS "latest_vault" (
    "object_id" text NOT NULL,
    "amount" NOT NULL,
    "is_gone" integer NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("object_id")
) WITHOUT ROWID;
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
INSERT INTO rate VALUES('0xc::coins::Gold','0x00000000000000000000000000000000000000000000000000000000000000b0',30,2);
INSERT INTO rate VALUES('0xc::coins::Gold','0x00000000000000000000000000000000000000000000000000000000000000b1',30,1);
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
INSERT INTO sale VALUES(1,0,'0x3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a3c6ef372fe94f82a','2026-09-21T14:00:00.220000Z','0x00000000000000000000000000000000000000000000000000000000000a11ce','0xa::market::buy','own::market::Sale','0x00000000000000000000000000000000000000000000000000000000000000b1','0xc::coins::Gold',1,NULL);
INSERT INTO sale VALUES(2,1000000000000,'0xdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743fdaa66d2c7ddf743f','2026-09-21T14:00:00.440000Z','0x00000000000000000000000000000000000000000000000000000000000a11ce','0xa::market::buy','own::market::SaleV2','0x00000000000000000000000000000000000000000000000000000000000000b0','0xc::coins::Gold',2,'000000000000000000000000000000000000000000000000000000000018446744073709551615');
INSERT INTO sale VALUES(3,0,'0x78dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f05478dde6e5fd29f054','2026-09-21T14:00:00.660000Z','0x00000000000000000000000000000000000000000000000000000000000a11ce','0xa::market::buy','own::market::Sale','0x00000000000000000000000000000000000000000000000000000000000000b1','0xc::coins::Gold',3,NULL);
CREATE TABLE IF NOT EXISTS "seller" (
    "address" text NOT NULL,
    "profit" text NOT NULL,
    "last_sale" text NOT NULL,
    "mean" real NOT NULL,
    "label" text,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("address")
) WITHOUT ROWID;
INSERT INTO seller VALUES('0x00000000000000000000000000000000000000000000000000000000000000b0','-999999999999999999981553255926290448414','2026-09-21T14:00:00.440000Z',0.25,'seller 176',2);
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
CREATE INDEX __supra_indexer_removals_in_order
             ON __supra_indexer_removals (entity, block_height, id);
CREATE UNIQUE INDEX __supra_indexer_removals_horizon
             ON __supra_indexer_removals (entity) WHERE key IS NULL;
CREATE INDEX "__supra_indexer_lookups_lookup_asked_at_idx_4c8d09ba"
    ON "__supra_indexer_lookups" ("lookup", "asked_at");
CREATE INDEX "coin_info_block_height_idx_b0ef1f82"
    ON "coin_info" ("block_height");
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
