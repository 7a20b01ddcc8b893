//! `migrations!()`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use supra_indexer_model::lock::{
    FILE_NAME, migration_version, migrations_on_disk, migrations_path, obstacles,
};
use supra_indexer_model::syntax::Errors;
use supra_indexer_model::table::Backend;

use crate::project::Project;
use crate::shapes::variant;

pub(crate) fn expand(errors: &mut Errors) -> TokenStream {
    let project = match Project::find() {
        Ok(project) => project,
        Err(error) => {
            errors.add(Span::call_site(), error);
            return quote!(::supra_indexer::__private::migrations(&[], &[], &[]));
        }
    };
    let watch = project.watch(FILE_NAME);
    let [postgres, sqlite] = Backend::ALL.map(|backend| embed(&project, backend, errors));
    let tables = project.lock.tables.values().filter_map(|table| {
        let name = &table.name;
        let rust_struct = table.rust_struct()?;
        let chain = match table.event().map(|event| variant(event.chain)) {
            Some(chain) => quote!(::core::option::Option::Some(::supra_indexer::Chain::#chain)),
            None => quote!(::core::option::Option::None),
        };
        Some(quote!(::supra_indexer::__private::LockedTable {
            name: #name, rust_struct: #rust_struct, chain: #chain,
        }))
    });
    quote!(#watch ::supra_indexer::__private::migrations(&[#(#postgres),*], &[#(#sqlite),*], &[#(#tables),*]))
}

/// All that are on disk, as the Diesel CLI would run them: it may have made some of them.
fn embed(project: &Project, backend: Backend, errors: &mut Errors) -> Vec<TokenStream> {
    if !project.lock.databases.contains(&backend) {
        return Vec::new();
    }
    if let Err(error) = project.lock.check_migrations(&project.root, backend) {
        errors.add(Span::call_site(), error);
    }
    for problem in obstacles(&project.root, backend) {
        errors.add(Span::call_site(), problem);
    }
    let embed = |name: &String| {
        let folder = migrations_path(backend);
        let version = migration_version(name);
        let [up, down] =
            ["up.sql", "down.sql"].map(|file| project.root.join(&folder).join(name).join(file));
        let [up_path, down_path] = [&up, &down].map(|file| file.display().to_string());
        let down = match down.is_file() {
            true => quote!(::core::option::Option::Some(::core::include_str!(#down_path))),
            false => quote!(::core::option::Option::None),
        };
        quote!(::supra_indexer::__private::Migration {
            name: #name, version: #version, up: ::core::include_str!(#up_path), down: #down,
        })
    };
    migrations_on_disk(&project.root, backend).iter().map(embed).collect()
}
