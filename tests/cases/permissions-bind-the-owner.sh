# Mode bits bind the owner as on ext4: for reading, writing, searching, listing and changing a directory.
setup() { files secret frozen sealed/x blind/x dark/x; chmod 444 frozen; chmod 555 sealed; }
act() {
  probe <<'PY'
chmod("secret", 0o200), chmod("blind", 0o300), chmod("dark", 0o600)
get("secret")
put("secret", b"more", "ab")
put("frozen", b"x")
truncate("frozen", 1)
setxattr("frozen", "user.a", b"b")
put("sealed/new")
rename("sealed/x", "x")
rename("sealed", "blind/sealed")
ls("blind")
get("blind/x")
ls("dark")
get("dark/x")
[access(p, how) for p in ("secret", "frozen", "dark") for how in (R_OK, W_OK, X_OK)]
chown("secret", 12345, -1) if getuid() else None
chmod("secret", 0o600), chmod("blind", 0o700), chmod("dark", 0o700)
PY
}
