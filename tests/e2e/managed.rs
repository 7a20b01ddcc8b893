//! Postgres as a provider runs it: behind TLS and a pooler, and with few rights.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use supra_indexer_testkit::Postgres;
use supra_indexer_testkit::supra::{Chain, Node};

use crate::projections::{check_journals, push_blocks};
use crate::support::{Db, Process, Swaps, command, free_port, indexer, program, wait_until};

fn setting(db: &Db, name: &str) -> String {
    db.value("setting", &format!("pg_settings WHERE name = '{name}'"))
}

/// Makes `NAME.key` and `NAME.crt`. Without an issuer it is a root.
fn certify(folder: &Path, name: &str, issuer: Option<&str>) {
    let mut arguments = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
         -subj /CN={name} -keyout {name}.key -out {name}.crt"
    );
    arguments.extend(issuer.map(|root| {
        format!(" -CA {root}.crt -CAkey {root}.key -addext subjectAltName=IP:127.0.0.1")
    }));
    let mut openssl = Command::new("openssl");
    Process::start(openssl.args(arguments.split_whitespace()).current_dir(folder))
        .finish()
        .succeeded();
}

#[test]
fn tls_is_verified_against_a_private_root_and_refusals_keep_their_reason() {
    let (postgres, folder) = (Postgres::start(), tempfile::tempdir().unwrap());
    let (admin, folder) = (Db::at(postgres.create_database()), folder.path());
    for (name, issuer) in [("root", None), ("stranger", None), ("server", Some("root"))] {
        certify(folder, name, issuer);
    }
    let data = setting(&admin, "data_directory");
    for name in ["server.crt", "server.key"] {
        let to = Path::new(&data).join(name);
        fs::copy(folder.join(name), &to).unwrap();
        chown(to, Some(fs::metadata(&data).unwrap().uid()), None).unwrap();
    }
    let rules = "host all postgres all trust\nhostssl all all all scram-sha-256\n";
    fs::write(setting(&admin, "hba_file"), rules).unwrap();
    admin.execute("CREATE ROLE app LOGIN PASSWORD 'hunter2@?/'; GRANT ALL ON SCHEMA public TO app");
    admin.execute("ALTER SYSTEM SET ssl = on");
    postgres.crash();
    postgres.resume();

    let swaps = Swaps::new(300, |n| n);
    let node = Node::start(&swaps.chain);
    let run = |account: &str, options: &str| {
        let options = options.replace("cert=./", &format!("cert={}/", folder.display()));
        let db = Db::at(format!("{}?{options}", admin.url.replace("postgres@127.0.0.1", account)));
        let mut command = command("", &node.url(), &db, "--events swap --last-block latest");
        let finished =
            Process::start(command.env("SSL_CERT_FILE", folder.join("root.crt"))).finish();
        assert!(!finished.output.contains("hunter"), "{}", finished.output);
        finished
    };
    let (app, verified) =
        ("app:hunter2%40%3F%2F@127.0.0.1", "sslmode=verify-full&sslrootcert=./root.crt");
    run(app, "sslmode=disable").exited(1, &["no pg_hba.conf entry", "no encryption"]);
    run(app, "sslmode=verify-full&sslrootcert=./stranger.crt")
        .exited(1, &["certificate verify failed"]);
    run(&app.replace("127.0.0.1", "localhost"), verified).exited(1, &["does not match host name"]);
    run("app:hunter3@127.0.0.1", verified).exited(1, &["password authentication failed"]);
    run(app, verified).succeeded();
    swaps.check(&admin);
    for options in ["sslmode=require&channel_binding=require", "sslrootcert=system", ""] {
        run(app, options).succeeded();
    }
}

/// PgBouncer in transaction mode in front of `db`, which is then reached by the result.
fn pooled(db: &Db, folder: &Path) -> (Process, Db) {
    let (server, port) = (setting(db, "port"), free_port());
    let settings = format!(
        "[databases]\n* = host=127.0.0.1 port={server} user=postgres\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
         pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\nserver_lifetime = 2\n"
    );
    fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
    fs::set_permissions(folder, fs::Permissions::from_mode(0o755)).unwrap();
    let mut pgbouncer = Command::new("pgbouncer");
    // It refuses to run as root.
    if fs::metadata(folder).unwrap().uid() == 0 {
        pgbouncer.uid(65_534).gid(65_534);
    }
    let process = Process::start(pgbouncer.arg("pgbouncer.ini").current_dir(folder));
    wait_until("it listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (process, Db::at(db.url.replace(&server, &port.to_string())))
}

#[test]
fn replicas_work_through_pgbouncer_and_leave_its_connections_as_they_were() {
    let (chain, direct, folder) = (Chain::new(), Db::postgres(), tempfile::tempdir().unwrap());
    let (node, (_pgbouncer, db)) = (Node::start(&chain), pooled(&direct, folder.path()));
    let in_schema = Db::at(format!("{}?options=-csearch_path%3Dours", direct.url));
    let [killed, kept] = [(); 2].map(|()| program("journal", &node.url(), &db, "--schema ours"));
    for _ in 0..5 {
        push_blocks(&chain, 5);
        check_journals(&in_schema, &chain);
    }
    killed.wait_for_line("another replica runs it");
    let output = killed.output();
    drop(killed);
    push_blocks(&chain, 5);
    check_journals(&in_schema, &chain);
    assert!(!(output + &kept.output()).contains("prepared statement"));
    for _ in 0..6 {
        let settings =
            ["search_path", "idle_in_transaction_session_timeout"].map(|name| setting(&db, name));
        assert_eq!(settings, [r#""$user", public"#, "0"]);
    }
    assert!(direct.tables().is_empty());
}

#[test]
fn roles_that_own_only_their_schemas_share_a_database() {
    let admin = Db::postgres();
    let database = admin.value("current_database()", "(VALUES (1)) one");
    admin.execute(&format!(
        "REVOKE ALL ON SCHEMA public FROM PUBLIC; REVOKE TEMP ON DATABASE {database} FROM PUBLIC"
    ));
    let tenants = [("north", 100), ("South Side", 200)].map(|(schema, count)| {
        let role = format!("owner_of_{count}");
        admin.execute(&format!(
            r#"CREATE ROLE {role} LOGIN; CREATE SCHEMA "{schema}" AUTHORIZATION {role}"#
        ));
        let (swaps, db) = (
            Swaps::to_come(count, |n| n),
            Db::at(admin.url.replace("postgres@", &format!("{role}@"))),
        );
        let node = Node::start(&swaps.chain);
        node.set(|node| node.chain_id = count as u8);
        let running =
            Process::start(command("", &node.url(), &db, "").env("INDEXER_SCHEMA", schema));
        running.wait_for_line("indexing chain");
        (schema, count, swaps, node, db, running)
    });
    for (schema, count, swaps, _, _, running) in &tenants {
        swaps.chain.grow_to(count - 1);
        wait_until("it has them all", || {
            admin.value("count(*)", &format!(r#""{schema}".swap"#)) == count.to_string()
        });
        assert!(!running.output().contains("replica") && !running.output().contains("cannot"));
    }
    assert!(admin.tables().is_empty());

    let (.., node, db, _) = &tenants[0];
    indexer(&node.url(), db, "--schema west")
        .finish()
        .exited(1, &["permission denied for database"]);
}

#[test]
fn with_no_migrate_a_role_needs_no_right_to_change_tables() {
    let (chain, admin) = (Chain::new(), Db::postgres());
    push_blocks(&chain, 5);
    admin.execute("CREATE ROLE only_writes LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    let (node, db) = (Node::start(&chain), Db::at(admin.url.replace("postgres@", "only_writes@")));
    let run = |flags: &str| {
        program("journal", &node.url(), &db, &format!("--last-block latest {flags}")).finish()
    };
    run("--no-migrate").exited(1, &["lacks migrations", "subcommand `migrate`"]);
    run("").exited(1, &["permission denied for schema public"]);

    program("journal", "", &admin, "migrate").finish().succeeded();
    admin.execute(
        "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO only_writes",
    );
    run("--no-migrate --cache-statements").succeeded();
    check_journals(&admin, &chain);

    // These are made when they are first needed, which may be after the rights were given.
    for table in ["notices", "deferred_indexes"] {
        admin.execute(&format!("CREATE TABLE __supra_indexer_{table} ()"));
    }
    run("status").exited(0, &["deposit"]);
}
