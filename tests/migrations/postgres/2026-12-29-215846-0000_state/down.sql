-- What this migration changed in indexer.lock, for `migrate redo`:
-- added: entities.bar.columns.fees = "U256"
-- added: entities.bar.columns.high = "f64"
-- added: entities.bar.columns.last_owner = "Address"
-- added: entities.bar.columns.least_fee = "Option<u64>"
-- added: entities.bar.columns.name = "String"
-- added: entities.bar.columns.open = "f64"
-- added: entities.bar.columns.prices = "f64"
-- added: entities.bar.columns.steps = "u32"
-- added: entities.bar.key = ["name"]
-- added: entities.bar.periods = true
-- added: entities.bar.struct = "Bar"
-- added: entities.fee_day.columns.actions = "u8"
-- added: entities.fee_day.columns.high = "f64"
-- added: entities.fee_day.key = []
-- added: entities.fee_day.periods = true
-- added: entities.fee_day.struct = "FeeDay"
-- added: entities.fill_day.columns.sender = "Address"
-- added: entities.fill_day.columns.timestamp = "u128"
-- added: entities.fill_day.key = ["sender"]
-- added: entities.fill_day.periods = true
-- added: entities.fill_day.struct = "FillDay"
-- added: entities.holding.columns.actions = "Vec<u16>"
-- added: entities.holding.columns.amount = "i128"
-- added: entities.holding.columns.label = "String"
-- added: entities.holding.columns.owner = "Address"
-- added: entities.holding.columns.ratio = "Option<f64>"
-- added: entities.holding.indexes."amount" = true
-- added: entities.holding.key = ["owner", "label"]
-- added: entities.holding.struct = "Holding"
-- added: entities.leader.columns.amount = "i128"
-- added: entities.leader.columns.trader = "Address"
-- added: entities.leader.indexes."amount" = true
-- added: entities.leader.key = ["trader"]
-- added: entities.leader.struct = "Leader"
-- added: entities.owner.columns.address = "Address"
-- added: entities.owner.columns.last_seen = "Timestamp"
-- added: entities.owner.columns.total = "U256"
-- added: entities.owner.key = ["address"]
-- added: entities.owner.struct = "Owner"
-- added: entities.samples.columns.anything = "Option<Json>"
-- added: entities.samples.columns.bytes = "Vec<u8>"
-- added: entities.samples.columns.flag = "bool"
-- added: entities.samples.columns.float = "f32"
-- added: entities.samples.columns.large = "i64"
-- added: entities.samples.columns.legs = "Vec<{ amountIn: Option<u128>, memo: String, to: Address }>"
-- added: entities.samples.columns.maybe_signed = "Option<i128>"
-- added: entities.samples.columns.medium = "Option<u16>"
-- added: entities.samples.columns.side = "enum { Buy { limit: u64 }, Sell {} }"
-- added: entities.samples.columns.signed = "i128"
-- added: entities.samples.columns.text = "String"
-- added: entities.samples.columns.time = "Timestamp"
-- added: entities.samples.columns.tiny = "i8"
-- added: entities.samples.columns.wide = "U256"
-- added: entities.samples.indexes."text" = true
-- added: entities.samples.indexes."text, signed" = true
-- added: entities.samples.key = ["signed", "wide", "flag", "bytes", "time", "tiny"]
-- added: entities.samples.struct = "Sample"
-- added: entities.tally.columns.digest = "u64"
-- added: entities.tally.columns.remainder = "u64"
-- added: entities.tally.key = ["remainder"]
-- added: entities.tally.struct = "Tally"
-- added: entities.trade_day.columns.mint = "Pubkey"
-- added: entities.trade_day.columns.sequence = "u128"
-- added: entities.trade_day.key = ["mint"]
-- added: entities.trade_day.periods = true
-- added: entities.trade_day.struct = "TradeDay"
-- added: tables.step.block_time = true
-- added: tables.step.columns.action = { field = "action", type = "u8" }
-- added: tables.step.columns.amount = { field = "amount", type = "i128" }
-- added: tables.step.columns.fee = { field = "fee", type = "Option<u32>" }
-- added: tables.step.columns.name = { field = "name", type = "String" }
-- added: tables.step.columns.owner = { field = "owner", type = "Address" }
-- added: tables.step.event = "0xa::script::Step"
-- added: tables.step.struct = "Step"

-- What has read "step" starts over.
DELETE FROM "block_heights" WHERE "fingerprint" = 'sink' AND replace("inputs", '"step":', '') <> "inputs";
UPDATE "block_heights" SET "inputs" = '{}' WHERE replace("inputs", '"step":', '') <> "inputs";

DROP TABLE "bar";
-- What has written "bar" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' bar#', '') <> "fingerprint";

DROP TABLE "fee_day";
-- What has written "fee_day" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' fee_day#', '') <> "fingerprint";

DROP TABLE "fill_day";
-- What has written "fill_day" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' fill_day#', '') <> "fingerprint";

DROP TABLE "holding";
-- What has written "holding" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' holding#', '') <> "fingerprint";

DROP TABLE "leader";
-- What has written "leader" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' leader#', '') <> "fingerprint";

DROP TABLE "owner";
-- What has written "owner" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' owner#', '') <> "fingerprint";

DROP TABLE "samples";
-- What has written "samples" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' samples#', '') <> "fingerprint";

DROP TABLE "step";
DELETE FROM "block_heights" WHERE "name" = 'step';
DELETE FROM "ingestion_errors" WHERE "collector" = 'step';

DROP TABLE "tally";
-- What has written "tally" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' tally#', '') <> "fingerprint";

DROP TABLE "trade_day";
-- What has written "trade_day" starts over.
DELETE FROM "block_heights" WHERE replace("fingerprint", ' trade_day#', '') <> "fingerprint";
