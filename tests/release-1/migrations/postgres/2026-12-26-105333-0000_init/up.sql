-- supra-indexer stamp: 132d5e9e61de4372

-- 0x1::coin::CoinDeposit
CREATE TABLE "deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "deposit_pkey_e0e445d5" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "deposit_account_idx_a602b4ee"
    ON "deposit" ("account", "block_height", "event_index");

-- 0xde::order_info::OrderFilled
CREATE TABLE "fill" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "pool_id" text NOT NULL,
    "order_id" numeric(39,0) NOT NULL,
    "price" numeric(20,0) NOT NULL,
    "quantity" numeric(20,0) NOT NULL,
    "taker_is_bid" boolean NOT NULL,
    "asset" text NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    CONSTRAINT "fill_pkey_f02a7608" PRIMARY KEY ("block_height", "event_index")
);

-- own::types::Sample<_, u8>
CREATE TABLE "samples" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "type_args" jsonb NOT NULL,
    "flag" boolean NOT NULL,
    "tiny" smallint NOT NULL,
    "small" integer NOT NULL,
    "medium" bigint NOT NULL,
    "larger" numeric(39,0) NOT NULL,
    "largest" numeric(78,0) NOT NULL,
    "label" text NOT NULL,
    "bytes" bytea NOT NULL,
    "digest" bytea NOT NULL,
    "maybe" numeric(20,0),
    "legs" jsonb NOT NULL,
    "side" jsonb NOT NULL,
    "anything" jsonb NOT NULL,
    CONSTRAINT "samples_pkey_3b48dddc" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "samples_flag_tiny_idx_bee05294"
    ON "samples" ("flag", "tiny", "block_height", "event_index");
CREATE INDEX "samples_label_idx_787027ae"
    ON "samples" USING spgist ("label");

-- TestMarket111111111111111111111111111111111::TradeEvent
CREATE TABLE "trade" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "trader" text NOT NULL,
    "sequence" numeric(20,0) NOT NULL,
    "sol_amount" numeric(20,0) NOT NULL,
    "token_amount" numeric(20,0) NOT NULL,
    "is_buy" boolean NOT NULL,
    "timestamp" bigint NOT NULL,
    "symbol" text,
    "fee" double precision,
    "change" numeric(39,0),
    CONSTRAINT "trade_pkey_c4e2f4d9" PRIMARY KEY ("block_height", "event_index")
);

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
