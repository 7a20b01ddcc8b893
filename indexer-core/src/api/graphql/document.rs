//! A request that is valid by the schema: its operation, and the values of its variables.

use apollo_compiler::ast::{self, Definition, OperationType};
use apollo_compiler::diagnostic::ToCliReport;
use apollo_compiler::executable::Operation;
use apollo_compiler::parser::{Parser, SourceSpan};
use apollo_compiler::request::{RequestError, coerce_variable_values};
use apollo_compiler::response::JsonMap;
use apollo_compiler::validation::{DiagnosticList, Valid};
use apollo_compiler::{ExecutableDocument, Node, introspection};
use axum::http::StatusCode;
use supra_indexer_model::names::excerpt;

use super::error::{Code, GraphqlError, Path};
use super::input::{Input, Variables};
use super::request::Request;
use super::schema::Schema;
use super::{limits, size};

pub(super) struct Document {
    pub definitions: Valid<ExecutableDocument>,
    pub operation: Node<Operation>,
    pub variables: Variables,
    /// The same as the library has them, with wide integers rounded.
    checked_variables: Valid<JsonMap>,
}

impl Document {
    pub fn new(schema: &Schema, request: &Request) -> Result<Self, GraphqlError> {
        let mut parser = Parser::new().recursion_limit(limits::DEPTH_OF_SYNTAX);
        let syntax = (parser.parse_ast(&request.query, "query"))
            .map_err(|invalid| first_error(&invalid.errors, &invalid.partial, &request.query))?;
        refuse_mutations(&syntax)?;
        size::check(&syntax)?;
        // An unknown field is reported first, since it causes other errors, such as an empty selection.
        let refuse = |errors: DiagnosticList| first_error(&errors, &syntax, &request.query);
        let definitions = syntax.to_executable(&schema.types).map_err(|it| refuse(it.errors))?;
        let definitions = definitions.validate(&schema.types).map_err(|it| refuse(it.errors))?;
        let operation = definitions.operations.get(request.operation_name.as_deref())?.clone();

        // This first reading of the variables refuses any that are nested too deeply for the second.
        let given = serde_json::from_str(&request.variables).map_err(unreadable_variables)?;
        let checked_variables = coerce_variable_values(&schema.types, &operation, &given)?;
        let given = Input::members_of_json(&request.variables).map_err(unreadable_variables)?;
        let mut given = Variables::from_iter(given);
        let variables = operation.variables.iter().filter_map(|variable| {
            let default =
                || Some(Input::of_literal(variable.default_value.as_ref()?, &Variables::new()));
            let value = given.remove(variable.name.as_str()).or_else(default)?;
            Some((variable.name.to_string(), value))
        });
        let variables = variables.collect();
        Ok(Self { definitions, operation, variables, checked_variables })
    }

    /// The values of the fields `__schema` and `__type`, by their keys in the reply.
    pub fn introspect(&self, schema: &Schema) -> Result<JsonMap, GraphqlError> {
        let response = introspection::partial_execute(
            &schema.types,
            &schema.implementers,
            &self.definitions,
            &self.operation,
            &self.checked_variables,
        )?;
        match response.errors.first() {
            Some(error) => Err(Path::root().invalid(excerpt(&error.message))),
            None => Ok(response.data.unwrap_or_default()),
        }
    }
}

fn refuse_mutations(syntax: &ast::Document) -> Result<(), GraphqlError> {
    let mut operations = syntax.definitions.iter().filter_map(Definition::as_operation_definition);
    if operations.any(|operation| operation.operation_type == OperationType::Mutation) {
        let message = "mutations are not supported, since the API only reads";
        return Err(Path::root().error(Code::NotSupported, message));
    }
    Ok(())
}

fn first_error(errors: &DiagnosticList, syntax: &ast::Document, query: &str) -> GraphqlError {
    let Some(first) = errors.iter().next() else {
        return Path::root().invalid("the query is not valid");
    };
    let span = first.error.location();
    let path = span.map_or_else(Path::root, |span| path_of(span, syntax));
    let mut message = excerpt(&first.error.to_string());
    // The library's words read as if no variable were allowed there.
    if let Some(start) = message.strip_suffix("a variable")
        && let Some(name) = span.and_then(|span| query.get(span.offset()..span.end_offset()))
    {
        message = format!("{start}`{}`; declare that variable with this type", excerpt(name));
    }
    let location = first.line_column_range().map(|range| range.start);
    path.invalid(message).at(location)
}

/// The innermost field or argument that has `span`. In a fragment, the path begins at that fragment.
fn path_of(span: SourceSpan, syntax: &ast::Document) -> Path {
    let has_it = |outer: Option<SourceSpan>| {
        outer.is_some_and(|outer| (outer.offset()..outer.end_offset()).contains(&span.offset()))
    };
    let mut selections = match syntax.definitions.iter().find(|it| has_it(it.location())) {
        Some(Definition::OperationDefinition(operation)) => &operation.selection_set[..],
        Some(Definition::FragmentDefinition(fragment)) => &fragment.selection_set[..],
        _ => &[],
    };
    let mut path = Path::root();
    while let Some(selection) = selections.iter().find(|it| has_it(it.location())) {
        selections = match selection {
            ast::Selection::Field(field) => {
                path = path.field(field.alias.as_ref().unwrap_or(&field.name));
                if let Some(argument) = field.arguments.iter().find(|it| has_it(it.location())) {
                    return path.argument(&argument.name);
                }
                &field.selection_set
            }
            ast::Selection::InlineFragment(fragment) => &fragment.selection_set,
            ast::Selection::FragmentSpread(_) => break,
        };
    }
    path
}

fn unreadable_variables(error: serde_json::Error) -> GraphqlError {
    let message = format!("`variables` cannot be read: {error}");
    GraphqlError::of_request(StatusCode::BAD_REQUEST, Code::InvalidJson, message)
}

impl From<RequestError> for GraphqlError {
    fn from(error: RequestError) -> Self {
        Path::root().invalid(excerpt(&error.message().to_string()))
    }
}
