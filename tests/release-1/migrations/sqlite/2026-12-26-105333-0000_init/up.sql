-- supra-indexer stamp: 132d5e9e61de4372

-- 0x1::coin::CoinDeposit
CREATE TABLE "deposit" (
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
CREATE INDEX "deposit_account_idx_a602b4ee"
    ON "deposit" ("account");

-- 0xde::order_info::OrderFilled
CREATE TABLE "fill" (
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

-- own::types::Sample<_, u8>
CREATE TABLE "samples" (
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
CREATE INDEX "samples_flag_tiny_idx_bee05294"
    ON "samples" ("flag", "tiny");
CREATE INDEX "samples_label_idx_787027ae"
    ON "samples" ("label");

-- TestMarket111111111111111111111111111111111::TradeEvent
CREATE TABLE "trade" (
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
