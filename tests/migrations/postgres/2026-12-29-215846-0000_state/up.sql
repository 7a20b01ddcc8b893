-- supra-indexer stamp: 797e23d22b752fcc

-- Bar
CREATE TABLE "bar" (
    "name" text COLLATE "C" NOT NULL,
    "period" bigint NOT NULL,
    "start" timestamp with time zone NOT NULL,
    "open" double precision NOT NULL,
    "high" double precision NOT NULL,
    "least_fee" numeric(20,0),
    "last_owner" text COLLATE "C" NOT NULL,
    "prices" double precision NOT NULL,
    "fees" numeric(78,0) NOT NULL,
    "steps" bigint NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "bar_pkey_1339461a" PRIMARY KEY ("name", "period", "start")
);

-- FeeDay
CREATE TABLE "fee_day" (
    "period" bigint NOT NULL,
    "start" timestamp with time zone NOT NULL,
    "high" double precision NOT NULL,
    "actions" smallint NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "fee_day_pkey_d6d0f86e" PRIMARY KEY ("period", "start")
);

-- FillDay
CREATE TABLE "fill_day" (
    "sender" text COLLATE "C" NOT NULL,
    "period" bigint NOT NULL,
    "start" timestamp with time zone NOT NULL,
    "timestamp" numeric(39,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "fill_day_pkey_3ff8c70d" PRIMARY KEY ("sender", "period", "start")
);

-- Holding
CREATE TABLE "holding" (
    "owner" text COLLATE "C" NOT NULL,
    "label" text COLLATE "C" NOT NULL,
    "amount" numeric(39,0) NOT NULL,
    "actions" jsonb NOT NULL,
    "ratio" double precision,
    "block_height" bigint NOT NULL,
    CONSTRAINT "holding_pkey_da79a410" PRIMARY KEY ("owner", "label")
);
CREATE INDEX "holding_amount_idx_06fd99b8"
    ON "holding" ("amount", "owner", "label");

-- Leader
CREATE TABLE "leader" (
    "trader" text COLLATE "C" NOT NULL,
    "amount" numeric(39,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "leader_pkey_c6ddeae4" PRIMARY KEY ("trader")
);
CREATE INDEX "leader_amount_idx_b707d184"
    ON "leader" ("amount", "trader");

-- Owner
CREATE TABLE "owner" (
    "address" text COLLATE "C" NOT NULL,
    "total" numeric(78,0) NOT NULL,
    "last_seen" timestamp with time zone NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "owner_pkey_b08b8cf4" PRIMARY KEY ("address")
);

-- Sample
CREATE TABLE "samples" (
    "signed" numeric(39,0) NOT NULL,
    "wide" numeric(78,0) NOT NULL,
    "flag" boolean NOT NULL,
    "bytes" bytea NOT NULL,
    "time" timestamp with time zone NOT NULL,
    "tiny" smallint NOT NULL,
    "medium" integer,
    "large" bigint NOT NULL,
    "maybe_signed" numeric(39,0),
    "float" double precision NOT NULL,
    "text" text COLLATE "C" NOT NULL,
    "legs" jsonb NOT NULL,
    "side" jsonb NOT NULL,
    "anything" jsonb,
    "block_height" bigint NOT NULL,
    CONSTRAINT "samples_pkey_3b48dddc" PRIMARY KEY ("signed", "wide", "flag", "bytes", "time", "tiny")
);
CREATE INDEX "samples_text_idx_845a6bc7"
    ON "samples" ("text", "signed", "wide", "flag", "bytes", "time", "tiny");
CREATE INDEX "samples_text_signed_idx_8b6df421"
    ON "samples" ("text", "signed", "wide", "flag", "bytes", "time", "tiny");

-- 0xa::script::Step
CREATE TABLE "step" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "action" smallint NOT NULL,
    "owner" text NOT NULL,
    "name" text NOT NULL,
    "amount" numeric(39,0) NOT NULL,
    "fee" bigint,
    CONSTRAINT "step_pkey_1da20cef" PRIMARY KEY ("block_height", "event_index")
);

-- Tally
CREATE TABLE "tally" (
    "remainder" numeric(20,0) NOT NULL,
    "digest" numeric(20,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "tally_pkey_d02d54dd" PRIMARY KEY ("remainder")
);

-- TradeDay
CREATE TABLE "trade_day" (
    "mint" text COLLATE "C" NOT NULL,
    "period" bigint NOT NULL,
    "start" timestamp with time zone NOT NULL,
    "sequence" numeric(39,0) NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "trade_day_pkey_84db9f60" PRIMARY KEY ("mint", "period", "start")
);
