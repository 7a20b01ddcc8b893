-- supra-indexer stamp: cf9a8960f4769e35

-- Bar
CREATE TABLE "bar" (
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
CREATE INDEX "bar_volume_idx_f13e5704"
    ON "bar" ("volume");
CREATE INDEX "bar_block_height_idx_e59f74f3"
    ON "bar" ("block_height");

-- own::market::buy
CREATE TABLE "buy" (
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
CREATE INDEX "buy_tx_sender_idx_b5aff90f"
    ON "buy" ("tx_sender");

-- Label
CREATE TABLE "label" (
    "seller" text NOT NULL,
    "text" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("seller")
) WITHOUT ROWID;
CREATE INDEX "label_block_height_idx_f8aa1aee"
    ON "label" ("block_height");

-- LatestVault
CREATE TABLE "latest_vault" (
    "object_id" text NOT NULL,
    "amount" NOT NULL,
    "is_gone" integer NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("object_id")
) WITHOUT ROWID;
CREATE INDEX "latest_vault_block_height_idx_dcc789ce"
    ON "latest_vault" ("block_height");

-- TestMarket111111111111111111111111111111111::Listed
CREATE TABLE "listed" (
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

-- 0xde::vault::Opened
CREATE TABLE "opened" (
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

-- TestMarket111111111111111111111111111111111::buy
CREATE TABLE "order" (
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

-- Rate
CREATE TABLE "rate" (
    "coin" text NOT NULL,
    "seller" text NOT NULL,
    "percent" integer NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("coin", "seller")
) WITHOUT ROWID;
CREATE INDEX "rate_block_height_idx_be5c8eb4"
    ON "rate" ("block_height");

-- own::market::Sale
CREATE TABLE "sale" (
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
CREATE INDEX "sale_seller_idx_a0ee7809"
    ON "sale" ("seller");

-- Seller
CREATE TABLE "seller" (
    "address" text NOT NULL,
    "profit" text NOT NULL,
    "last_sale" text NOT NULL,
    "mean" real NOT NULL,
    "label" text,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("address")
) WITHOUT ROWID;
CREATE INDEX "seller_last_sale_mean_idx_6d218911"
    ON "seller" ("last_sale", "mean");
CREATE INDEX "seller_profit_idx_3e62081c"
    ON "seller" ("profit");
CREATE INDEX "seller_block_height_idx_a493463f"
    ON "seller" ("block_height");

-- 0xde::vault::Vault
CREATE TABLE "vault" (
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

-- The indexer's own tables. It would create them itself, but later migrations need them.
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
