//! Seeded edits to structs. After each, the migrated database must equal one created fresh, kept
//! rows must be intact, and `down.sql` must restore the schema.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::{Db, Package};

on_both_databases!(any_sequence_of_edits_migrates_both_ways);

const SEEDS: u64 = 5;
const EDITS: usize = 14;

/// Few enough that names are swapped and reused, and each a word that SQL reserves.
const TABLES: [&str; 3] = ["order", "user", "group"];
const COLUMNS: [&str; 4] = ["from", "to", "left", "select"];

/// A Rust type, and a value of it in SQL.
const TYPES: [(&str, &str); 4] =
    [("u8", "7"), ("u128", "8"), ("String", "'nine'"), ("Vec<u64>", "'[]'")];

#[derive(Clone, Debug)]
struct Field {
    id: u32,
    column: &'static str,
    ty: usize,
    is_optional: bool,
    is_indexed: bool,
}

#[derive(Clone, Debug)]
struct Struct {
    id: u32,
    table: &'static str,
    has_details: bool,
    is_generic: bool,
    later_versions: usize,
    fields: Vec<Field>,
}

fn source(structs: &[Struct]) -> String {
    let field = |Field { id, column, ty, is_optional, is_indexed }: &Field| {
        let ty = if *is_optional {
            format!("Option<{}>", TYPES[*ty].0)
        } else {
            TYPES[*ty].0.to_owned()
        };
        format!(
            "#[supra(column = \"{column}\"{})] f{id}: {ty},",
            if *is_indexed { ", index" } else { "" }
        )
    };
    let item = |Struct { id, table, has_details, is_generic, later_versions, fields }: &Struct| {
        let pair = if let [a, b, ..] = &**fields {
            format!(", index(f{}, f{})", b.id, a.id)
        } else {
            String::new()
        };
        let details = if *has_details { ", block_details, index(block_time)" } else { "" };
        let arguments = if *is_generic { "<_>" } else { "" };
        let also =
            String::from_iter((0..*later_versions).map(|n| format!(", also = \"0xb::m::V{n}\"")));
        let fields: String = fields.iter().map(field).collect();
        format!(
            "#[derive(SupraEvent)] #[supra(event = \"0xa::m::E{id}{arguments}\", table = \"{table}\"{pair}{details}{also})] struct E{id} {{ {fields} }}\n"
        )
    };
    structs.iter().map(item).collect()
}

/// Gives `name` to one of `names`. Whichever had it gets that one's old name.
fn rename(mut names: Vec<&mut &'static str>, position: usize, name: &'static str) {
    let old = *names[position];
    names.iter_mut().filter(|other| ***other == name).for_each(|other| **other = old);
    *names[position] = name;
}

fn edit(structs: &mut Vec<Struct>, random: &mut Rng) {
    let (id, table, column) =
        (random.u32(..), random.choice(TABLES).unwrap(), random.choice(COLUMNS).unwrap());
    let new = Field {
        id,
        column,
        ty: random.usize(..TYPES.len()),
        is_optional: random.bool(),
        is_indexed: random.bool(),
    };
    let Some(position) = structs.iter().position(|item| item.table == table) else {
        return structs.push(Struct {
            id,
            table,
            has_details: random.bool(),
            is_generic: false,
            later_versions: 0,
            fields: vec![new],
        });
    };
    let fields = &mut structs[position].fields;
    match (random.u8(..16), fields.iter().position(|field| field.column == column)) {
        (0, _) => drop(structs.remove(position)),
        (1 | 2, _) => rename(
            structs.iter_mut().map(|item| &mut item.table).collect(),
            position,
            random.choice(TABLES).unwrap(),
        ),
        (12, _) => structs[position].has_details ^= true,
        (13, _) => structs[position].is_generic ^= true,
        (14 | 15, _) => structs[position].later_versions = random.usize(..3),
        (_, None) => fields.push(new),
        (3, Some(at)) => drop(fields.remove(at)),
        (4, Some(at)) => fields[at].ty = new.ty,
        (5..=7, Some(at)) => fields[at].is_optional ^= true,
        (8, Some(at)) => fields[at].is_indexed ^= true,
        (_, Some(at)) => rename(
            fields.iter_mut().map(|field| &mut field.column).collect(),
            at,
            random.choice(COLUMNS).unwrap(),
        ),
    }
}

/// Columns and indexes, in no order of their own: a column that is added comes last.
fn schema(db: &Db) -> Vec<String> {
    let queries = if db.is_postgres() {
        [
            (
                "table_name, column_name, data_type, numeric_precision, is_nullable",
                "information_schema.columns WHERE table_schema = 'public'",
            ),
            ("indexdef", "pg_indexes WHERE schemaname = 'public'"),
        ]
    } else {
        [
            (
                "m.name, c.name, c.type, c.\"notnull\", c.pk",
                "sqlite_master m JOIN pragma_table_info(m.name) c",
            ),
            (
                "m.name, m.tbl_name, c.seqno, c.name",
                "sqlite_master m JOIN pragma_index_info(m.name) c WHERE m.type = 'index'",
            ),
        ]
    };
    let mut lines: Vec<_> =
        queries.iter().flat_map(|(columns, rest)| db.try_lines(columns, rest).unwrap()).collect();
    lines.sort();
    lines
}

/// Gives each table one row and a checkpoint, both marked with the struct's id.
fn fill(db: &Db, structs: &[Struct]) {
    let table = |Struct { id, table, has_details, is_generic, later_versions, fields }: &Struct| {
        let built_in = [
            has_details.then_some(("block_time", "'2026-01-01'")),
            is_generic.then_some(("type_args", "'[]'")),
            (*later_versions > 0).then_some(("event_type", "'of the first version'")),
        ];
        let cells = fields.iter().map(|field| (field.column, TYPES[field.ty].1));
        let (columns, values): (String, String) = cells
            .chain(built_in.into_iter().flatten())
            .map(|(column, value)| (format!(", \"{column}\""), format!(", {value}")))
            .unzip();
        format!(
            "DELETE FROM \"{table}\"; INSERT INTO \"{table}\" (block_height, event_index, tx_hash{columns}) VALUES ({id}, 0, ''{values});
             INSERT INTO block_heights VALUES ('{table}', {id}, 0, '8', 'e', 'f', 0, NULL, NULL, NULL, 0);"
        )
    };
    db.execute(&format!(
        "DELETE FROM block_heights; {}",
        structs.iter().map(table).collect::<String>()
    ));
}

/// Returns how many tables kept their row.
fn check_rows(db: &Db, before: &[Struct], after: &[Struct]) -> usize {
    let mut kept = 0;
    for new in after {
        let old = before.iter().find(|old| old.id == new.id);
        let old_fields: BTreeMap<_, _> =
            old.iter().flat_map(|old| &old.fields).map(|field| (field.id, field)).collect();
        let value = |field: &Field| match old_fields.get(&field.id) {
            Some(old) if old.ty == field.ty && (field.is_optional || !old.is_optional) => {
                Some(TYPES[old.ty].1.trim_matches('\''))
            }
            Some(_) => None,
            // One that takes over the column of a dropped field cannot keep that field's values.
            None => {
                let is_dropped = |old: &&Field| new.fields.iter().all(|field| field.id != old.id);
                let takes_over = old_fields
                    .values()
                    .copied()
                    .filter(is_dropped)
                    .any(|old| old.column == field.column);
                (field.is_optional && !takes_over).then_some("NULL")
            }
        };
        let old = old
            .filter(|old| (old.has_details, old.is_generic) == (new.has_details, new.is_generic));
        let values: Option<Vec<_>> = old.and_then(|_| new.fields.iter().map(value).collect());
        let columns: String =
            new.fields.iter().map(|field| format!(", \"{}\"", field.column)).collect();
        let (rows, checkpoint) =
            (db.rows(new.table, &format!("block_height{columns}")), db.checkpoint(new.table));
        match values {
            Some(values) => {
                let row = [&[&*new.id.to_string()], &*values].concat().join(" ");
                assert_eq!(
                    (rows, checkpoint),
                    (vec![row], Some(new.id.into())),
                    "{before:?}\n{after:?}"
                );
                kept += 1;
            }
            None => {
                assert_eq!((rows.len(), checkpoint.unwrap_or(-1)), (0, -1), "{before:?}\n{after:?}")
            }
        }
    }
    kept
}

fn wipe(db: &Db) {
    db.execute(
        &db.tables()
            .iter()
            .map(|table| format!("DROP TABLE \"{table}\";"))
            .chain(["SELECT 1".into()])
            .collect::<String>(),
    );
}

fn any_sequence_of_edits_migrates_both_ways(db: &Db) {
    let fresh_db = if db.is_postgres() { Db::postgres() } else { Db::sqlite() };
    let mut kept = 0;
    for seed in 0..SEEDS {
        eprintln!("seed {seed}");
        let mut random = Rng::with_seed(seed + 100 * u64::from(db.is_postgres()));
        // It is never edited, so it shows that other tables and checkpoints are left alone.
        let mut structs = vec![Struct {
            id: 1,
            table: "bystander",
            has_details: false,
            is_generic: false,
            later_versions: 0,
            fields: Vec::new(),
        }];
        let package = Package::with_main("app", &source(&structs));
        package.cli("migrate generate init").succeeded();
        wipe(db);
        db.execute(&package.scripts(db, "up.sql")[0]);

        for _ in 0..EDITS {
            let (before, old_schema, applied) =
                (structs.clone(), schema(db), package.scripts(db, "up.sql").len());
            (0..random.u8(1..6)).for_each(|_| edit(&mut structs, &mut random));
            package.write("src/main.rs", &source(&structs));
            package.cli("migrate generate edit --allow-drop --reindex").succeeded();
            let scripts =
                package.scripts(db, "up.sql").into_iter().zip(package.scripts(db, "down.sql"));
            fill(db, &before);
            for (up, down) in scripts.skip(applied) {
                db.execute(&up);
                kept += check_rows(db, &before, &structs) - 1;
                db.execute(&down);
                assert_eq!(schema(db), old_schema, "{down}");
                db.execute(&up);
            }

            let fresh = Package::with_main("app", &source(&structs));
            fresh.cli("migrate generate init").succeeded();
            wipe(&fresh_db);
            fresh_db.execute(&fresh.scripts(db, "up.sql")[0]);
            assert_eq!(schema(db), schema(&fresh_db), "{before:?}\n{structs:?}");
        }
    }
    assert!(kept > 50, "only {kept} tables kept their rows");
}
