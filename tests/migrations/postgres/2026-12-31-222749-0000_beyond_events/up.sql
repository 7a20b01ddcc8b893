-- supra-indexer stamp: 89796363d5d28762

-- TestMarket111111111111111111111111111111111::any_order
CREATE TABLE "any_order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "kind" smallint NOT NULL,
    "accounts" jsonb NOT NULL,
    CONSTRAINT "any_order_pkey_9baf338e" PRIMARY KEY ("block_height", "event_index")
);

-- 0x2::coin::Coin<_>
CREATE TABLE "coin_object" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "type_args" jsonb NOT NULL,
    "next_event_index" bigint NOT NULL,
    "object_id" text NOT NULL,
    "version" numeric(20,0) NOT NULL,
    "change" text NOT NULL,
    "is_gone" boolean NOT NULL,
    "owner_kind" text NOT NULL,
    "owner" text,
    "field_key" text,
    "id" text NOT NULL,
    "balance" numeric(20,0) NOT NULL,
    CONSTRAINT "coin_object_pkey_cf447326" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::router::Hop
CREATE TABLE "hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "tx_function" text,
    "n" numeric(20,0) NOT NULL,
    CONSTRAINT "hop_pkey_2ff5ca08" PRIMARY KEY ("block_height", "event_index")
);

-- LatestVault
CREATE TABLE "latest_vault" (
    "object_id" text COLLATE "C" NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    "is_gone" boolean NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "latest_vault_pkey_8f6dd0dd" PRIMARY KEY ("object_id")
);
CREATE INDEX "latest_vault_block_height_idx_dcc789ce"
    ON "latest_vault" ("block_height");

-- Listing
CREATE TABLE "listing" (
    "pool" numeric(20,0) NOT NULL,
    "fee" integer,
    "symbol" text COLLATE "C",
    "reserve" numeric(39,0),
    "block_height" bigint NOT NULL,
    CONSTRAINT "listing_pkey_32f461ff" PRIMARY KEY ("pool")
);
CREATE INDEX "listing_block_height_idx_af62ac1c"
    ON "listing" ("block_height");

-- 0xde::pool::Opened
CREATE TABLE "opened" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "pool" numeric(20,0) NOT NULL,
    "coin" text NOT NULL,
    CONSTRAINT "opened_pkey_0a9b8080" PRIMARY KEY ("block_height", "event_index")
);

-- TestMarket111111111111111111111111111111111::place_order
CREATE TABLE "place_order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" numeric(20,0) NOT NULL,
    "limit" integer,
    "trader" text NOT NULL,
    "referrer" text,
    "vault" text,
    "others" jsonb NOT NULL,
    CONSTRAINT "place_order_pkey_5d3e30cb" PRIMARY KEY ("block_height", "event_index")
);

-- PoolCount
CREATE TABLE "pool_count" (
    "coin" text COLLATE "C" NOT NULL,
    "pools" numeric(20,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "pool_count_pkey_a7507e0b" PRIMARY KEY ("coin")
);
CREATE INDEX "pool_count_block_height_idx_bd4fefd8"
    ON "pool_count" ("block_height");

-- PoolFee
CREATE TABLE "pool_fee" (
    "pool" numeric(20,0) NOT NULL,
    "fee" integer NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "pool_fee_pkey_54c43fc4" PRIMARY KEY ("pool")
);
CREATE INDEX "pool_fee_block_height_idx_7a8fe891"
    ON "pool_fee" ("block_height");

-- fomc::fomc_interest_rate_dexlyn::record_interest_rate_movement_dexlyn
CREATE TABLE "rate_movement" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "type_args" jsonb NOT NULL,
    "next_event_index" bigint NOT NULL,
    "success" boolean NOT NULL,
    "vm_status" text NOT NULL,
    "gas_used" numeric(20,0) NOT NULL,
    "tx_kind" text NOT NULL,
    "multisig_address" text,
    "basis_points" numeric(20,0) NOT NULL,
    "is_increase" boolean NOT NULL,
    "signature" bytea NOT NULL,
    CONSTRAINT "rate_movement_pkey_44b5697d" PRIMARY KEY ("block_height", "event_index")
);

-- Reserve
CREATE TABLE "reserve" (
    "coin" text COLLATE "C" NOT NULL,
    "amount" numeric(39,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "reserve_pkey_d749914b" PRIMARY KEY ("coin")
);
CREATE INDEX "reserve_block_height_idx_a4d18298"
    ON "reserve" ("block_height");

-- Review
CREATE TABLE "review" (
    "pool" numeric(20,0) NOT NULL,
    "text" text COLLATE "C" NOT NULL,
    "stars" smallint NOT NULL,
    "votes" integer NOT NULL,
    "gain" numeric(39,0) NOT NULL,
    "weight" numeric(78,0) NOT NULL,
    "score" double precision NOT NULL,
    "is_paid" boolean NOT NULL,
    "author" text COLLATE "C" NOT NULL,
    "written_at" timestamp with time zone NOT NULL,
    "icon" bytea NOT NULL,
    "tags" jsonb NOT NULL,
    "reply" text COLLATE "C",
    "block_height" bigint NOT NULL,
    CONSTRAINT "review_pkey_0b3dd3a1" PRIMARY KEY ("pool")
);
CREATE INDEX "review_block_height_idx_f505b172"
    ON "review" ("block_height");

-- TestMarket111111111111111111111111111111111::settle
CREATE TABLE "settle" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" smallint NOT NULL,
    CONSTRAINT "settle_pkey_a169dc5a" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::router::Hop
CREATE TABLE "signed_hop" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "tx_sender" text,
    "n" numeric(20,0) NOT NULL,
    CONSTRAINT "signed_hop_pkey_099f6e85" PRIMARY KEY ("block_height", "event_index")
);

-- 0x2::balance::Balance<_>
CREATE TABLE "stored_balance" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "type_args" jsonb NOT NULL,
    "next_event_index" bigint NOT NULL,
    "object_id" text NOT NULL,
    "version" numeric(20,0) NOT NULL,
    "change" text NOT NULL,
    "is_gone" boolean NOT NULL,
    "owner_kind" text NOT NULL,
    "owner" text,
    "field_key" text,
    "value" numeric(20,0) NOT NULL,
    CONSTRAINT "stored_balance_pkey_94810cd1" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::router::swap<0x1::supra_coin::SupraCoin, _, _>
CREATE TABLE "supra_sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "type_args" jsonb NOT NULL,
    "next_event_index" bigint NOT NULL,
    "success" boolean NOT NULL,
    "vm_status" text NOT NULL,
    "gas_used" numeric(20,0) NOT NULL,
    "tx_kind" text NOT NULL,
    "multisig_address" text,
    "amount_in" numeric(20,0) NOT NULL,
    CONSTRAINT "supra_sale_pkey_848964dc" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::router::swap
CREATE TABLE "swap_call" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "type_args" jsonb NOT NULL,
    "next_event_index" bigint NOT NULL,
    "success" boolean NOT NULL,
    "vm_status" text NOT NULL,
    "gas_used" numeric(20,0) NOT NULL,
    "tx_kind" text NOT NULL,
    "multisig_address" text,
    "amount_in" numeric(20,0) NOT NULL,
    "min_out" numeric(20,0) NOT NULL,
    CONSTRAINT "swap_call_pkey_dc84a793" PRIMARY KEY ("block_height", "event_index")
);

-- Trace
CREATE TABLE "trace" (
    "block" bigint NOT NULL,
    "steps" text COLLATE "C" NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "trace_pkey_c4eb9aee" PRIMARY KEY ("block")
);
CREATE INDEX "trace_block_height_idx_1d1fe387"
    ON "trace" ("block_height");

-- 0x1::supra_account::transfer
CREATE TABLE "transfer_call" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "type_args" jsonb NOT NULL,
    "next_event_index" bigint NOT NULL,
    "success" boolean NOT NULL,
    "vm_status" text NOT NULL,
    "gas_used" numeric(20,0) NOT NULL,
    "tx_kind" text NOT NULL,
    "multisig_address" text,
    "recipient" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "transfer_call_pkey_bd24356b" PRIMARY KEY ("block_height", "event_index")
);

-- TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA::transfer_checked
CREATE TABLE "transfer_checked" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" numeric(20,0) NOT NULL,
    "decimals" smallint NOT NULL,
    "source" text NOT NULL,
    "mint" text NOT NULL,
    "destination" text NOT NULL,
    CONSTRAINT "transfer_checked_pkey_6f4232f4" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::vault::Vault
CREATE TABLE "vault" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "next_event_index" bigint NOT NULL,
    "object_id" text NOT NULL,
    "version" numeric(20,0) NOT NULL,
    "change" text NOT NULL,
    "is_gone" boolean NOT NULL,
    "owner_kind" text NOT NULL,
    "owner" text,
    "field_key" text,
    "id" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "vault_pkey_0e18f80f" PRIMARY KEY ("block_height", "event_index")
);
