use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};

use super::lists::StockArgs;
use crate::formats::store::require_local;
use crate::read::Encoding;
use crate::serve::{Access, Files, Limits, Options};
use crate::{Error, Result};

#[derive(Args)]
pub struct ServeArgs {
    /// A model file that itemcf train wrote
    #[arg(long, value_name = "FILE", help_heading = "Files")]
    model: PathBuf,
    /// A table of ids and titles, for the page
    #[arg(long, value_name = "FILE", help_heading = "Files")]
    item_names: Option<PathBuf>,
    /// The encoding of the titles and the item lists, such as latin1 [default: UTF-8]
    #[arg(long, value_name = "NAME", help_heading = "Files")]
    encoding: Option<Encoding>,
    /// How long a file that has changed must stay the same before it is read again
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = seconds, help_heading = "Files")]
    settle: Duration,
    #[command(flatten)]
    stock: StockArgs,
    #[command(flatten)]
    service: ServiceArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Service")]
struct ServiceArgs {
    /// Where to listen. Port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Answer only requests that bear the token in this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Answer anyone who can reach the address
    #[arg(long, conflicts_with = "token_file")]
    no_auth: bool,
    /// How long a client may stay idle, take over its headers or its body, or stop reading
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// The most open connections. Others wait their turn
    #[arg(long, value_name = "N", default_value = "1000", value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_connections: u32,
    /// Worker threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl ServeArgs {
    pub fn into_options(self) -> Result<Options> {
        let Self { model, item_names, encoding, settle, stock, service } = self;
        let ServiceArgs { listen, token_file, no_auth, timeout, max_connections, threads } =
            service;
        let is_loopback = listen.ip().to_canonical().is_loopback();
        if !is_loopback && token_file.is_none() && !no_auth {
            return Err(Error::Options(format!(
                "other machines can reach {listen}, and lists reveal what users have rated\n  hint: pass --token-file FILE, or --no-auth if the network is trusted"
            )));
        }
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.map_or_else(cores, usize::from);
        let StockArgs { only_items, exclude_items } = stock;
        // The service watches its files on the disk, and must not depend on a cluster being up.
        let local = |path: Option<PathBuf>, option| {
            path.map(|path| require_local(&path, option)).transpose()
        };
        let model = require_local(&model, "serve --model")?;
        let only_items = local(only_items, "serve --only-items")?;
        let exclude_items = local(exclude_items, "serve --exclude-items")?;
        let item_names = local(item_names, "serve --item-names")?;
        let token_file = local(token_file, "serve --token-file")?;
        Ok(Options {
            listen,
            access: Access::new(is_loopback, token_file.as_deref())?,
            files: Files { model, only_items, exclude_items, item_names, encoding, settle },
            limits: Limits { timeout, connections: max_connections as usize, threads },
        })
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.01..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.01 to 86400")
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    // Where a name has both kinds of address, more clients reach the IPv4 one.
    let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    found.ok_or("expected an address and a port, such as 127.0.0.1:8080 or [::1]:8080")
}
