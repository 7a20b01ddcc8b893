-- supra-indexer stamp: e6896a60d2b5c2d3

-- 0xa::script::Step
CREATE TABLE "entry" (
    "block_height" bigint NOT NULL,
    "event_index" bigint NOT NULL,
    "tx_hash" text NOT NULL,
    "block_time" timestamp with time zone NOT NULL,
    "action" smallint NOT NULL,
    "owner" text NOT NULL,
    "name" text NOT NULL,
    "amount" numeric(39,0) NOT NULL,
    "fee" bigint,
    CONSTRAINT "entry_pkey_4c0ca913" PRIMARY KEY ("block_height", "event_index")
);
CREATE INDEX "entry_name_idx_339cd94e"
    ON "entry" USING spgist ("name");
CREATE INDEX IF NOT EXISTS "entry_name_hash_339cd94e"
    ON "entry" (hashtextextended("name", 0), "block_height", "event_index");
CREATE INDEX "entry_owner_name_idx_80ec1fc3"
    ON "entry" ("owner", "name", "block_height", "event_index");

-- Tag
CREATE TABLE "tag" (
    "name" text COLLATE "C" NOT NULL,
    "details" jsonb,
    "first_owner" text COLLATE "C",
    "last_owner" text COLLATE "C" NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "tag_pkey_4448a4f3" PRIMARY KEY ("name")
);
CREATE INDEX "tag_block_height_idx_2116a9f0"
    ON "tag" ("block_height");

-- Tariff
CREATE TABLE "tariff" (
    "amount" numeric(39,0) NOT NULL,
    "fee" bigint NOT NULL,
    "uses" integer NOT NULL,
    "bytes" bytea NOT NULL,
    "block_height" bigint NOT NULL,
    CONSTRAINT "tariff_pkey_32f27077" PRIMARY KEY ("amount", "fee")
);
CREATE INDEX "tariff_block_height_idx_f11c9584"
    ON "tariff" ("block_height");
