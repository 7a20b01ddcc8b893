-- supra-indexer stamp: cf9a8960f4769e35

-- Bar
CREATE TABLE "bar" (
    "coin" text COLLATE "C" NOT NULL,
    "period" bigint NOT NULL,
    "start" timestamp with time zone NOT NULL,
    "open" double precision NOT NULL,
    "high" double precision NOT NULL,
    "low" double precision NOT NULL,
    "close" double precision NOT NULL,
    "volume" numeric(78,0) NOT NULL,
    "sales" numeric(20,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "bar_pkey_1339461a" PRIMARY KEY ("coin", "period", "start")
);
CREATE INDEX "bar_volume_idx_f13e5704"
    ON "bar" ("volume", "coin", "period", "start");
CREATE INDEX "bar_block_height_idx_e59f74f3"
    ON "bar" ("block_height");

-- own::market::buy
CREATE TABLE "buy" (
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
    "amount" numeric(20,0) NOT NULL,
    CONSTRAINT "buy_pkey_135a7b4b" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "buy_tx_sender_idx_b5aff90f"
    ON "buy" ("tx_sender", "block_height", "event_index");

-- Label
CREATE TABLE "label" (
    "seller" text COLLATE "C" NOT NULL,
    "text" text COLLATE "C" NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "label_pkey_8fcb623d" PRIMARY KEY ("seller")
);
CREATE INDEX "label_block_height_idx_f8aa1aee"
    ON "label" ("block_height");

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

-- TestMarket111111111111111111111111111111111::Listed
CREATE TABLE "listed" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "ordered_prices" jsonb NOT NULL,
    "prices" jsonb NOT NULL,
    "ordered_tags" bytea NOT NULL,
    "tags" bytea NOT NULL,
    CONSTRAINT "listed_pkey_3473ca58" PRIMARY KEY ("block_height", "event_index")
);

-- 0xde::vault::Opened
CREATE TABLE "opened" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text NOT NULL,
    "event_type" text NOT NULL,
    "terms" jsonb NOT NULL,
    "vault" text NOT NULL,
    "fee" numeric(20,0),
    "note" text,
    CONSTRAINT "opened_pkey_0a9b8080" PRIMARY KEY ("block_height", "event_index")
);

-- TestMarket111111111111111111111111111111111::buy
CREATE TABLE "order" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone,
    "tx_sender" text NOT NULL,
    "next_event_index" bigint NOT NULL,
    "outer_index" bigint NOT NULL,
    "inner_index" bigint,
    "amount" numeric(20,0) NOT NULL,
    "limit" numeric(20,0),
    "trader" text NOT NULL,
    "referrer" text,
    "rest" jsonb NOT NULL,
    CONSTRAINT "order_pkey_81a829f7" PRIMARY KEY ("block_height", "event_index")
);

-- Rate
CREATE TABLE "rate" (
    "coin" text COLLATE "C" NOT NULL,
    "seller" text COLLATE "C" NOT NULL,
    "percent" smallint NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "rate_pkey_d1ce5547" PRIMARY KEY ("coin", "seller")
);
CREATE INDEX "rate_block_height_idx_be5c8eb4"
    ON "rate" ("block_height");

-- own::market::Sale
CREATE TABLE "sale" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "tx_sender" text,
    "tx_function" text,
    "event_type" text NOT NULL,
    "seller" text NOT NULL,
    "coin" text NOT NULL,
    "amount" numeric(20,0) NOT NULL,
    "fee" numeric(20,0),
    CONSTRAINT "sale_pkey_bf97a89e" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "sale_seller_idx_a0ee7809"
    ON "sale" ("seller", "block_height", "event_index");

-- Seller
CREATE TABLE "seller" (
    "address" text COLLATE "C" NOT NULL,
    "profit" numeric(39,0) NOT NULL,
    "last_sale" timestamp with time zone NOT NULL,
    "mean" double precision NOT NULL,
    "label" text COLLATE "C",
    "block_height" bigint NOT NULL,
    CONSTRAINT "seller_pkey_b553e0d6" PRIMARY KEY ("address")
);
CREATE INDEX "seller_last_sale_mean_idx_6d218911"
    ON "seller" ("last_sale", "mean", "address");
CREATE INDEX "seller_profit_idx_3e62081c"
    ON "seller" ("profit", "address");
CREATE INDEX "seller_block_height_idx_a493463f"
    ON "seller" ("block_height");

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
