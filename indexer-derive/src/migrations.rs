//! `migrations!()`.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use supra_indexer_model::lock::{
    FILE_NAME, is_unwritten, migration_version, migrations_on_disk, migrations_path,
};
use supra_indexer_model::syntax::Errors;
use supra_indexer_model::table::{Backend, Table};

use crate::project::Project;
use crate::shapes::variant;

pub(crate) fn expand(errors: &mut Errors) -> TokenStream {
    let Some(project) = Project::find(Span::call_site(), errors) else {
        return quote!(::supra_indexer::__private::migrations(&[], &[], &[]));
    };
    let watch = project.watch(FILE_NAME);
    let [postgres, sqlite] = Backend::ALL.map(|backend| embed(&project, backend, errors));
    let tables = project.lock.tables.values().map(|Table { name, rust_struct, chain, .. }| {
        let chain = variant(chain);
        quote!(::supra_indexer::__private::LockedTable {
            name: #name, rust_struct: #rust_struct, chain: ::supra_indexer::Chain::#chain,
        })
    });
    quote!(#watch ::supra_indexer::__private::migrations(&[#(#postgres),*], &[#(#sqlite),*], &[#(#tables),*]))
}

/// All that are on disk, as the Diesel CLI would run them: it may have made some of them.
fn embed(project: &Project, backend: Backend, errors: &mut Errors) -> Vec<TokenStream> {
    if !project.lock.databases.contains(&backend) {
        return Vec::new();
    }
    let folder = migrations_path(backend);
    let on_disk = migrations_on_disk(&project.root, backend);
    if let Err(problem) = project.lock.check_migrations(&project.root, backend) {
        errors.add(Span::call_site(), problem);
    }
    // Once it was applied, what is written there later would never run.
    for name in on_disk.iter().filter(|name| is_unwritten(&project.root, backend, name)) {
        let help = format!(
            "put your SQL in place of its first line, or delete that line if {backend} needs none"
        );
        errors.add(
            Span::call_site(),
            format!("{folder}/{name}/up.sql has yet to be written\nhelp: {help}"),
        );
    }

    let mut migrations: Vec<_> =
        on_disk.iter().map(|name| (migration_version(name), name)).collect();
    migrations.sort();
    for pair in migrations.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
        let problem = format!(
            "{folder}/{} and {} have the same version, so only one would run",
            pair[0].1, pair[1].1
        );
        errors.add(
            Span::call_site(),
            format!("{problem}\nhelp: renumber the newer one, in {FILE_NAME} too"),
        );
    }
    let embed = |(version, name): (String, &String)| {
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
    migrations.into_iter().map(embed).collect()
}
