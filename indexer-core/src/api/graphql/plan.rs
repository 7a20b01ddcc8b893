//! From the fields of an operation to the template of its reply.

use std::sync::Arc;

use apollo_compiler::response::JsonMap;

use super::arguments::{self, Arguments};
use super::document::Document;
use super::error::GraphqlError;
use super::limits::{self, Counted, Counts};
use super::model::{Member, Model, Table};
use super::request::Request;
use super::schema::Schema;
use super::selection::{Field, select};
use super::template::{Piece, Read, Shape, Template};
use crate::api::tables::ServedTable;
use crate::query::{Function, Measure, Relation, RowSet};

pub(super) struct Plan {
    pub template: Template,
    /// The tables that it reads, with the columns that it expects of each.
    pub tables: Vec<(Arc<ServedTable>, Arc<Relation>)>,
    pub is_subscription: bool,
}

impl Plan {
    /// A stream that has been read before goes on after `place`.
    pub fn new(
        schema: &Schema,
        request: &Request,
        place: Option<&str>,
    ) -> Result<Self, GraphqlError> {
        let document = Document::new(schema, request)?;
        let mut counts = Counts::default();
        let fields = select(&document, &mut counts)?;
        let introspected = match fields.iter().any(Field::is_introspection) {
            true => document.introspect(schema)?,
            false => JsonMap::new(),
        };
        let model = &schema.model;
        let mut planner = Planner { model, arguments: Arguments::new(model, counts), place };
        let mut template = Template::default();
        template.add_object(&fields, |template, field| {
            match introspected.get(field.key.as_str()) {
                Some(value) => {
                    template.add(Piece::Text(value.to_string()));
                    Ok(())
                }
                None => planner.add_root(template, field),
            }
        })?;
        let tables = planner.arguments.used_tables();
        Ok(Self {
            template,
            tables: tables.map(|it| (Arc::clone(&it.served), Arc::clone(&it.relation))).collect(),
            is_subscription: document.operation.is_subscription(),
        })
    }
}

struct Planner<'a> {
    model: &'a Model,
    arguments: Arguments<'a>,
    place: Option<&'a str>,
}

type Outcome = Result<(), GraphqlError>;

impl Planner<'_> {
    fn add_root(&mut self, template: &mut Template, field: &Field) -> Outcome {
        let find = |ending| Some((self.model.find(field.name.strip_suffix(ending)?)?, ending));
        let found = ["", "_aggregate", "_by_pk", "_stream"].into_iter().find_map(find);
        let (position, ending) = found.ok_or_else(|| field.path.unknown(&field.name))?;
        let table = self.arguments.use_table(position);
        let all = RowSet::of(&table.relation);
        match ending {
            "_aggregate" => self.add_aggregate(template, field, table, all),
            "_by_pk" => {
                let row = self.arguments.by_key(field, table)?;
                self.add_rows(template, field, table, row, Shape::One)
            }
            "_stream" => {
                let batch = self.arguments.batch(field, table, self.place)?;
                self.add_rows(template, field, table, batch, Shape::Batch)
            }
            _ => {
                let rows = self.arguments.narrow(field, table, all)?;
                self.add_list(template, field, table, rows)
            }
        }
    }

    fn add_member(&mut self, template: &mut Template, field: &Field, table: &Table) -> Outcome {
        let member = table.members.get(field.name.as_str());
        match member.ok_or_else(|| field.path.unknown(&field.name))? {
            Member::Column(position) => {
                template.add(Piece::Value(*position));
                Ok(())
            }
            Member::One(relationship) => {
                let target = self.arguments.use_table(relationship.target);
                self.add_rows(
                    template,
                    field,
                    target,
                    RowSet::linked(&relationship.link),
                    Shape::One,
                )
            }
            Member::Many(relationship) => {
                let target = self.arguments.use_table(relationship.target);
                let rows =
                    self.arguments.narrow(field, target, RowSet::linked(&relationship.link))?;
                self.add_list(template, field, target, rows)
            }
            Member::Aggregate(relationship) => {
                let target = self.arguments.use_table(relationship.target);
                self.add_aggregate(template, field, target, RowSet::linked(&relationship.link))
            }
        }
    }

    fn add_list(
        &mut self,
        template: &mut Template,
        field: &Field,
        table: &Table,
        rows: RowSet,
    ) -> Outcome {
        let cut_at = match rows.limit {
            None => Some(limits::DEFAULT_ROWS_OF_LIST),
            Some(limit) => (limit > limits::ROWS_OF_LIST).then_some(limits::ROWS_OF_LIST),
        };
        let limit = cut_at.map(|count| count + 1).or(rows.limit);
        self.add_rows(template, field, table, RowSet { limit, ..rows }, Shape::List { cut_at })
    }

    fn add_rows(
        &mut self,
        outer: &mut Template,
        field: &Field,
        table: &Table,
        rows: RowSet,
        shape: Shape,
    ) -> Outcome {
        let mut template = Template::default();
        template
            .add_object(&field.fields, |template, field| self.add_member(template, field, table))?;
        self.add_read(outer, Read { rows, shape, template, path: field.path.clone() })
    }

    fn add_read(&mut self, template: &mut Template, read: Read) -> Outcome {
        self.arguments.counts.add(Counted::Reads, 1, &read.path)?;
        template.add(Piece::Read(Box::new(read)));
        Ok(())
    }

    fn add_aggregate(
        &mut self,
        template: &mut Template,
        field: &Field,
        table: &Table,
        all: RowSet,
    ) -> Outcome {
        let rows = self.arguments.narrow(field, table, all)?;
        template.add_object(&field.fields, |template, part| match part.name.as_str() {
            "nodes" => self.add_list(template, part, table, rows.clone()),
            _ => self.add_read(template, read_of_measures(part, table, rows.clone())?),
        })
    }
}

/// `field` is an `aggregate`.
fn read_of_measures(field: &Field, table: &Table, rows: RowSet) -> Result<Read, GraphqlError> {
    let mut measures = Vec::new();
    let mut add_measure = |template: &mut Template, measure: Measure| {
        template.add(Piece::Value(measures.len()));
        measures.push(measure);
    };
    let mut template = Template::default();
    template.add_object(&field.fields, |template, field| {
        let Some(function) = Function::named(&field.name) else {
            let (columns, distinct) = (field.argument("columns"), field.argument("distinct"));
            add_measure(template, arguments::count(table, columns, distinct)?);
            return Ok(());
        };
        template.add_object(&field.fields, |template, field| {
            add_measure(template, arguments::measure(table, function, &field.name, &field.path)?);
            Ok(())
        })
    })?;
    Ok(Read { rows, shape: Shape::Measures(measures), template, path: field.path.clone() })
}
