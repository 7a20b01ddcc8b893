-- supra-indexer stamp: f60711c5682dc075

-- 0x1::fungible_asset::Deposit
CREATE TABLE "asset_deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "store" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0x1::account::CoinRegisterEvent
CREATE TABLE "coin_register" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "type_info" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0x1::coin::CoinDeposit
CREATE TABLE "deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE INDEX "deposit_account_idx_a602b4ee"
    ON "deposit" ("account");
CREATE INDEX "deposit_coin_type_idx_84fdc1eb"
    ON "deposit" ("coin_type");

-- dex::liquidity_pool::SwapEvent
CREATE TABLE "dex_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "pair_x" text NOT NULL,
    "reserve_x" NOT NULL,
    "x_out" NOT NULL,
    "y_in" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xa::types::Everything
CREATE TABLE "everything" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "flag" integer NOT NULL,
    "tiny" integer NOT NULL,
    "small" integer NOT NULL,
    "medium" bigint NOT NULL,
    "signed" bigint NOT NULL,
    "large" NOT NULL,
    "larger" NOT NULL,
    "largest" NOT NULL,
    "owner" text NOT NULL,
    "object" text NOT NULL,
    "text" text NOT NULL,
    "bytes" blob NOT NULL,
    "digest" blob NOT NULL,
    "maybe",
    "maybe_byte" integer,
    "amounts" text NOT NULL,
    "legs" text NOT NULL,
    "side" text NOT NULL,
    "map" text NOT NULL,
    "anything" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- lbp::lbp::SwapEvent<bridge::asset::USDC, thala::thl_coin::THL>
CREATE TABLE "generic_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "is_buy" integer NOT NULL,
    "weight_1" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- liquidity_pool::OracleUpdatedEvent
CREATE TABLE "oracle" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "last_price_x_cumulative" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xa::types::Order
CREATE TABLE "order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "from" text NOT NULL,
    "order" NOT NULL,
    "type" text NOT NULL,
    "user" integer NOT NULL,
    "table" integer NOT NULL,
    "own_height" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
CREATE INDEX "order_from_order_idx_c9f60161"
    ON "order" ("from", "order");
CREATE INDEX "order_type_user_idx_132fd3cc"
    ON "order" ("type", "user");

-- stable::pool::SwapEvent
CREATE TABLE "stable_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "metadata" text NOT NULL,
    "pool_balances" text NOT NULL,
    "pool_obj" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "timestamp" NOT NULL,
    "x_in" NOT NULL,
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
