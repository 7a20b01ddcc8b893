-- supra-indexer stamp: 25dc19b72457eac2

-- TestMarket111111111111111111111111111111111::Funding
CREATE TABLE "funding" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "rate" NOT NULL,
    "price" real NOT NULL,
    "bins" text NOT NULL,
    "memo" text,
    "tip" integer,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4::FeeEvent
CREATE TABLE "jupiter_fee" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "account" text NOT NULL,
    "mint" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- JUP6LkbZbjS1jKKwapdHNy74zcZ3tLUZoi5QNyVTaV4::SwapEvent
CREATE TABLE "jupiter_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "amm" text NOT NULL,
    "input_mint" text NOT NULL,
    "input_amount" NOT NULL,
    "output_mint" text NOT NULL,
    "output_amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P::CreateEvent
CREATE TABLE "pump_create" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "name" text NOT NULL,
    "symbol" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P::TradeEvent
CREATE TABLE "pump_trade" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "mint" text NOT NULL,
    "sol_amount" NOT NULL,
    "token_amount" NOT NULL,
    "is_buy" integer NOT NULL,
    "user" text NOT NULL,
    "timestamp" bigint NOT NULL,
    "virtual_sol_reserves" NOT NULL,
    "virtual_token_reserves" NOT NULL,
    "real_sol_reserves" NOT NULL,
    "real_token_reserves" NOT NULL,
    "fee_recipient" text,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- CAMMCzo5YL8w4VFF8KVHrK22GGUsp5VTaW7grrKgrWqK::SwapEvent
CREATE TABLE "raydium_swap" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "pool_state" text NOT NULL,
    "sender" text NOT NULL,
    "token_account_0" text NOT NULL,
    "token_account_1" text NOT NULL,
    "amount_0" NOT NULL,
    "transfer_fee_0" NOT NULL,
    "amount_1" NOT NULL,
    "transfer_fee_1" NOT NULL,
    "zero_for_one" integer NOT NULL,
    "sqrt_price_x64" NOT NULL,
    "liquidity" NOT NULL,
    "tick" integer NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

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
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;
