# A program keeps a SQLite database in the home directory, and is used both inside and outside.
cat > add.py <<'PY'
import os, sqlite3, sys, time
db = sqlite3.connect(os.path.expanduser("~/app.db"), isolation_level=None)
db.execute("pragma journal_mode=wal"); db.execute("pragma synchronous=off")
db.execute("create table if not exists t(k text primary key, v)")
for _ in range(int(sys.argv[1])): db.execute("insert into t values(?, ?)", (os.urandom(8).hex(), "x" * 900))
print(db.execute("select count(*) from t").fetchone()[0], db.execute("pragma integrity_check").fetchone()[0][:40], flush=True)
time.sleep(int(sys.argv[2])); db.close()
PY
python3 add.py 2000 0; agent 'python3 add.py 1500 0'
python3 add.py 40 80 > "$T/host" & await '[ -s "$T/host" ]'
is "the stage's database" "3500 ok" "$(agent 'python3 add.py 0 0' 2>&1 | tail -n 1)"
kill $!; wait
