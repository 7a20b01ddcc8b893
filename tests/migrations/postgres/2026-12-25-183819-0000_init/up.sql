-- supra-indexer stamp: f60711c5682dc075

-- 0x1::fungible_asset::Deposit
CREATE TABLE "asset_deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "store" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "asset_deposit_pkey_9c08a5ba" PRIMARY KEY ("block_height", "event_index")
);

-- 0x1::account::CoinRegisterEvent
CREATE TABLE "coin_register" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "type_info" jsonb NOT NULL,
    CONSTRAINT "coin_register_pkey_cae2e2c4" PRIMARY KEY ("block_height", "event_index")
);

-- 0x1::coin::CoinDeposit
CREATE TABLE "deposit" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "coin_type" text NOT NULL,
    "account" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "deposit_pkey_e0e445d5" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "deposit_account_idx_a602b4ee"
    ON "deposit" ("account", "block_height", "event_index");
CREATE INDEX "deposit_coin_type_idx_84fdc1eb"
    ON "deposit" USING spgist ("coin_type");

-- dex::liquidity_pool::SwapEvent
CREATE TABLE "dex_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "pair_x" text NOT NULL,
    "reserve_x" numeric(39,0) NOT NULL,
    "x_out" numeric(20,0) NOT NULL,
    "y_in" numeric(20,0) NOT NULL,
    CONSTRAINT "dex_swap_pkey_6b765d54" PRIMARY KEY ("block_height", "event_index")
);

-- 0xa::types::Everything
CREATE TABLE "everything" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "flag" boolean NOT NULL,
    "tiny" smallint NOT NULL,
    "small" integer NOT NULL,
    "medium" bigint NOT NULL,
    "signed" bigint NOT NULL,
    "large" numeric(20,0) NOT NULL,
    "larger" numeric(39,0) NOT NULL,
    "largest" numeric(78,0) NOT NULL,
    "owner" text NOT NULL,
    "object" text NOT NULL,
    "text" text NOT NULL,
    "bytes" bytea NOT NULL,
    "digest" bytea NOT NULL,
    "maybe" numeric(20,0),
    "maybe_byte" smallint,
    "amounts" jsonb NOT NULL,
    "legs" jsonb NOT NULL,
    "side" jsonb NOT NULL,
    "map" jsonb NOT NULL,
    "anything" jsonb NOT NULL,
    CONSTRAINT "everything_pkey_021f0640" PRIMARY KEY ("block_height", "event_index")
);

-- lbp::lbp::SwapEvent<bridge::asset::USDC, thala::thl_coin::THL>
CREATE TABLE "generic_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "is_buy" boolean NOT NULL,
    "weight_1" jsonb NOT NULL,
    CONSTRAINT "generic_swap_pkey_bc59a938" PRIMARY KEY ("block_height", "event_index")
);

-- liquidity_pool::OracleUpdatedEvent
CREATE TABLE "oracle" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "last_price_x_cumulative" numeric(39,0) NOT NULL,
    CONSTRAINT "oracle_pkey_12cb7757" PRIMARY KEY ("block_height", "event_index")
);

-- 0xa::types::Order
CREATE TABLE "order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "from" text NOT NULL,
    "order" numeric(20,0) NOT NULL,
    "type" text NOT NULL,
    "user" boolean NOT NULL,
    "table" smallint NOT NULL,
    "own_height" numeric(20,0) NOT NULL,
    CONSTRAINT "order_pkey_81a829f7" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "order_from_order_idx_c9f60161"
    ON "order" ("from", "order", "block_height", "event_index");
CREATE INDEX "order_type_user_idx_132fd3cc"
    ON "order" ("type", "user", "block_height", "event_index");

-- stable::pool::SwapEvent
CREATE TABLE "stable_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "metadata" jsonb NOT NULL,
    "pool_balances" jsonb NOT NULL,
    "pool_obj" text NOT NULL,
    CONSTRAINT "stable_swap_pkey_e9dbb2bc" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::liquidity_pool::SwapEvent
CREATE TABLE "swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "timestamp" numeric(20,0) NOT NULL,
    "x_in" numeric(20,0) NOT NULL,
    CONSTRAINT "swap_pkey_1736ba0e" PRIMARY KEY ("block_height", "event_index")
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
