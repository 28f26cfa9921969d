stage-network(1)

# NAME

stage-network - open hosts and ports to a sandbox, and enter it while it runs

# SYNOPSIS

*stage run* [*--allow-host* _HOST_] [*--publish* _PORT_] [*--forward* _PORT_] [*--ssh-agent*] ...

*stage allow* [_HOST_...]++
*stage port* [[_HOST_PORT_:]_PORT_]++
*stage exec* [[*--*] _CMD_...]

# DESCRIPTION

The command of *stage run* has a loopback of its own, and reaches nothing beyond
it but what is opened here. All that crosses is counted in the run's bundle.

```
stage run --allow-host @npm --forward 5432 -- claude
stage port 5173                  # in another terminal: open its dev server
stage allow docs.example.com     # it was refused a host
stage exec                       # a shell beside it
```

# OPTIONS OF RUN AND RACE

*--allow-host* _HOST_[:_PORT_]
	Let the command reach a host. _\*.example.com_ stands for the names under
	_example.com_, and no port for every port. A name that resolves to a
	loopback, private or link-local address is refused, unless that address is
	allowed too. A port of _localhost_ or of a loopback address is forwarded, as
	by *--forward*. _HOST_ may be one of the SETS.

*--publish* [_HOST_PORT_:]_PORT_
	Make the server at _PORT_ of the sandbox's loopback reachable at _HOST_PORT_
	(else _PORT_) of the host's 127.0.0.1 and ::1, and at no other address. Host
	port 0 picks a free one and prints it. The server may start later.

*--forward* [_HOST_:]_PORT_
	Make a TCP port of the host's loopback, or of _HOST_, appear under the same
	number at the sandbox's 127.0.0.1 and ::1. _HOST_ is reached directly,
	whatever its address. The sandbox's other ports stay its own.

*--ssh-agent*
	Lend the agent at *$SSH_AUTH_SOCK*, and say so. The command can list its keys
	and sign with them. It cannot read, add or remove one. ssh inside also knows
	the hosts in _~/.ssh/known_hosts_; for aliases, add *--ro ~/.ssh/config*. The
	host must be allowed as well.

# WITH OTHER OPTIONS

*--net none*
	All of this page works. Only a profile's hosts are dropped.

*--net host*, *--isolation none*
	The network is the host's, so *--allow-host*, *--publish*, *--forward*,
	*allow* and *port* are refused, and a profile's hosts and ports are passed
	over. *exec* and *--ssh-agent* work.

*--isolation landlock*
	There is no network, or with *--net host* all of it, so the same five are
	refused. *exec* works. *--ssh-agent* needs Linux 7.1, and here as with
	*--isolation none* it brings no _known_hosts_.

# SETS

Each host is allowed on port 443. A mirror of your own is in none of them.

@npm
	registry.npmjs.org, registry.yarnpkg.com, repo.yarnpkg.com

@pypi
	pypi.org, files.pythonhosted.org

@crates
	crates.io, index.crates.io, static.crates.io

@go
	proxy.golang.org, sum.golang.org, and storage.googleapis.com, from which the
	first sends large modules

@maven
	repo.maven.apache.org, repo1.maven.org, plugins.gradle.org,
	plugins-artifacts.gradle.org, services.gradle.org. Gradle's wrapper also
	needs @github.

@github
	github.com (also port 22), ssh.github.com, api.github.com,
	codeload.github.com, and raw, objects, release-assets and github-cloud under
	githubusercontent.com

# HOW A HOST IS REACHED

Programs need no set-up. Those that read *HTTPS_PROXY* find a proxy there, which
answers a refused request with the reason. For the others, such as ssh, Node and
the JVM, an allowed name resolves to an address in 198.18.0.0/16, and TCP
connections to that are passed on. Any other name does not resolve, and counts
as refused. UDP and ICMP go nowhere.

Without the proxy, a port that a server inside has at 0.0.0.0 cannot also be
reached at another host, and the other way round; at 127.0.0.1 it can. An IPv6
address that is allowed on every port is reached on 22, 80, 443 and the ports that
any allowed host names. A connection to an address that is not allowed fails for
want of a route, and is not counted.

_localhost_ or a loopback address without a port opens every
port of the host's loopback to programs that use the proxy. A server inside goes
before the host's.

# YOUR OWN PROXY

*stage run* reaches allowed hosts through the proxy in its own *HTTPS_PROXY*,
and for plain HTTP *HTTP_PROXY*; else through *ALL_PROXY*. The lower-case names
go first. It takes _http://_ and _socks5://_ proxies, with or without a login,
which never enters the sandbox. With any other kind no host is reached.

*NO_PROXY* lists the names, domains, addresses and networks that are reached
directly, as the host's loopback and forwards are. List a git host there if your
proxy gives no tunnel to port 22.

# A LIVE RUN

What these open lasts until the run ends. They do not work inside the sandbox.

*stage allow* [_HOST_...]
	Allow hosts, as *--allow-host* does, also to a run that started with none.
	Without one, list those that are allowed. *stage watch* shows each refused
	host, and allows it if you answer *y*; see *stage-report*(1).

*stage port* [[_HOST_PORT_:]_PORT_]
	Publish a port, as *--publish* does, and print its address on the host.
	Without one, list those that are published.

*stage exec* [[*--*] _CMD_...]
	Run _CMD_ (else *$SHELL*) with the run's files, network, processes,
	environment, limits and confinement, where you stand in the workspace. It
	gets a terminal of its own if you have one, and ends with the run at the
	latest. Its output is not captured. With *--isolation landlock* it cannot
	signal the run's other processes.

*--run* _RUN_
	Which run, if several share the stage. The error lists them.

*--json*
	For *allow*, print *allowed_hosts*. For *port*, print *ports*, each with
	*port*, *host_port* and *address*.

# EXIT STATUS

*exec* exits as *run* does, and with 137 if the run ended first.

# ENVIRONMENT

Set for the command:

*HTTP_PROXY*, *HTTPS_PROXY*, *ALL_PROXY*, *NO_PROXY*
	If the run starts with an allowed host, or one of the first three is passed
	on; also in lower case. *NO_PROXY* names the sandbox's own loopback.

*SSH_AUTH_SOCK*
	With *--ssh-agent*.

# SEE ALSO

*stage*(1), *stage-run*(1), _docs/security.md_
