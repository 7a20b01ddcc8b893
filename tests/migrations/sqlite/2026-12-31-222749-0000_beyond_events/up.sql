-- supra-indexer stamp: 89796363d5d28762

-- TestMarket111111111111111111111111111111111::any_order
CREATE TABLE "any_order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "kind" integer NOT NULL,
    "accounts" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0x2::coin::Coin<_>
CREATE TABLE "coin_object" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "type_args" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "object_id" text NOT NULL,
    "version" NOT NULL,
    "change" text NOT NULL,
    "is_gone" integer NOT NULL,
    "owner_kind" text NOT NULL,
    "owner" text,
    "field_key" text,
    "id" text NOT NULL,
    "balance" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::router::Hop
CREATE TABLE "hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "tx_sender" text,
    "tx_function" text,
    "n" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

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

-- Listing
CREATE TABLE "listing" (
    "pool" NOT NULL,
    "fee" integer,
    "symbol" text,
    "reserve",
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("pool")
) WITHOUT ROWID;
CREATE INDEX "listing_block_height_idx_af62ac1c"
    ON "listing" ("block_height");

-- 0xde::pool::Opened
CREATE TABLE "opened" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "pool" NOT NULL,
    "coin" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- TestMarket111111111111111111111111111111111::place_order
CREATE TABLE "place_order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" NOT NULL,
    "limit" integer,
    "trader" text NOT NULL,
    "referrer" text,
    "vault" text,
    "others" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- PoolCount
CREATE TABLE "pool_count" (
    "coin" text NOT NULL,
    "pools" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("coin")
) WITHOUT ROWID;
CREATE INDEX "pool_count_block_height_idx_bd4fefd8"
    ON "pool_count" ("block_height");

-- PoolFee
CREATE TABLE "pool_fee" (
    "pool" NOT NULL,
    "fee" integer NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("pool")
) WITHOUT ROWID;
CREATE INDEX "pool_fee_block_height_idx_7a8fe891"
    ON "pool_fee" ("block_height");

-- fomc::fomc_interest_rate_dexlyn::record_interest_rate_movement_dexlyn
CREATE TABLE "rate_movement" (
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
    "basis_points" NOT NULL,
    "is_increase" integer NOT NULL,
    "signature" blob NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- Reserve
CREATE TABLE "reserve" (
    "coin" text NOT NULL,
    "amount" NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("coin")
) WITHOUT ROWID;
CREATE INDEX "reserve_block_height_idx_a4d18298"
    ON "reserve" ("block_height");

-- Review
CREATE TABLE "review" (
    "pool" NOT NULL,
    "text" text NOT NULL,
    "stars" integer NOT NULL,
    "votes" integer NOT NULL,
    "gain" text NOT NULL,
    "weight" NOT NULL,
    "score" real NOT NULL,
    "is_paid" integer NOT NULL,
    "author" text NOT NULL,
    "written_at" text NOT NULL,
    "icon" blob NOT NULL,
    "tags" text NOT NULL,
    "reply" text,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("pool")
) WITHOUT ROWID;
CREATE INDEX "review_block_height_idx_f505b172"
    ON "review" ("block_height");

-- TestMarket111111111111111111111111111111111::settle
CREATE TABLE "settle" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" integer NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::router::Hop
CREATE TABLE "signed_hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "tx_sender" text,
    "n" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0x2::balance::Balance<_>
CREATE TABLE "stored_balance" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text NOT NULL,
    "type_args" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "object_id" text NOT NULL,
    "version" NOT NULL,
    "change" text NOT NULL,
    "is_gone" integer NOT NULL,
    "owner_kind" text NOT NULL,
    "owner" text,
    "field_key" text,
    "value" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::router::swap<0x1::supra_coin::SupraCoin, _, _>
CREATE TABLE "supra_sale" (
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
    "amount_in" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- 0xde::router::swap
CREATE TABLE "swap_call" (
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
    "amount_in" NOT NULL,
    "min_out" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- Trace
CREATE TABLE "trace" (
    "block" bigint NOT NULL,
    "steps" text NOT NULL,
    "block_height" bigint NOT NULL,
    PRIMARY KEY ("block")
) WITHOUT ROWID;
CREATE INDEX "trace_block_height_idx_1d1fe387"
    ON "trace" ("block_height");

-- 0x1::supra_account::transfer
CREATE TABLE "transfer_call" (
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
    "recipient" text NOT NULL,
    "amount" NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

-- TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA::transfer_checked
CREATE TABLE "transfer_checked" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" text,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" NOT NULL,
    "decimals" integer NOT NULL,
    "source" text NOT NULL,
    "mint" text NOT NULL,
    "destination" text NOT NULL,
    PRIMARY KEY ("block_height", "event_index")
) WITHOUT ROWID;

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
