"""Random file operations, as plain values that can be performed on any directory."""

import contextlib
import ctypes
import errno
import hashlib
import mmap
import os
import random
import stat

HANDLES = 6
# Times that a step sets are earlier, and so comparable; the clock's are later.
LONG_AGO = 10**18
OPEN_FLAGS = [
    os.O_RDONLY,
    os.O_RDWR,
    os.O_RDWR,
    os.O_WRONLY,
    os.O_RDWR | os.O_CREAT,
    os.O_WRONLY | os.O_CREAT | os.O_APPEND,
    os.O_WRONLY | os.O_CREAT | os.O_TRUNC,
    os.O_RDWR | os.O_CREAT | os.O_EXCL,
]
NOISE = random.Random(0).randbytes(1 << 20)
TEXT = b"".join(b"line %d\n" % number for number in range(100_000))
libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")


def data_of(salt, size):
    return (NOISE if salt % 2 else TEXT)[salt : salt + size]


def digest(data):
    return data if len(data) < 40 else (len(data), hashlib.sha1(data).hexdigest())


def is_directory(entry):
    return entry.is_dir(follow_symlinks=False)


def describe(info):
    if stat.S_ISDIR(info.st_mode):
        return stat.filemode(info.st_mode), info.st_nlink
    return stat.filemode(info.st_mode), info.st_nlink, info.st_size, min(info.st_mtime_ns, LONG_AGO)


class Files:
    """A directory and its open handles. Each public method but `perform` and `close_all` is a kind of step."""

    def __init__(self, root):
        self.root = f"{root}/"
        self.handles = {}

    def perform(self, step):
        try:
            return getattr(self, step[0])(*step[1:])
        except OSError as error:
            return errno.errorcode[error.errno]

    def close_all(self):
        for slot in list(self.handles):
            with contextlib.suppress(OSError):  # the view may be dead
                self.close(slot)

    def _open(self, path, flags):
        return os.open(self.root + path, flags | os.O_NONBLOCK, 0o644)

    def _fd(self, slot):
        return self.handles.get(slot, -1)

    def open(self, slot, path, flags):
        self.close(slot)
        self.handles[slot] = self._open(path, flags)
        if stat.S_ISFIFO(os.fstat(self.handles[slot]).st_mode):
            self.close(slot)

    def open_nameless(self, slot, directory):
        self.open(slot, directory, os.O_TMPFILE | os.O_RDWR)

    def close(self, slot):
        if slot in self.handles:
            os.close(self.handles.pop(slot))

    def pread(self, slot, offset, size):
        return digest(os.pread(self._fd(slot), size, offset))

    def pwrite(self, slot, offset, salt, size):
        return os.pwrite(self._fd(slot), data_of(salt, size), offset)

    def ftruncate(self, slot, size):
        os.ftruncate(self._fd(slot), size)

    def fstat(self, slot):
        return describe(os.fstat(self._fd(slot)))

    def fallocate(self, slot, flags, offset, size):
        check(libc.fallocate(self._fd(slot), flags, ctypes.c_int64(offset), ctypes.c_int64(size + 1)))

    def copy_range(self, source, target, start, at, size):
        done = 0
        while done < size:
            step = os.copy_file_range(self._fd(source), self._fd(target), size - done, start + done, at + done)
            if step == 0:
                break
            done += step
        return done

    def store(self, slot, offset, salt):
        """Through a shared mapping."""
        size = os.fstat(self._fd(slot)).st_size
        if size == 0:
            return None
        with mmap.mmap(self._fd(slot), size) as mapping:
            mapping[offset % size] = salt % 256
            return digest(mapping[:])

    def drop_cache(self, slot):
        os.posix_fadvise(self._fd(slot), 0, 0, os.POSIX_FADV_DONTNEED)

    def link_handle(self, slot, path):
        os.link(f"/proc/self/fd/{self._fd(slot)}", self.root + path, src_dir_fd=0, follow_symlinks=True)

    def read(self, path):
        fd = self._open(path, os.O_RDONLY)
        try:
            return digest(os.read(fd, os.fstat(fd).st_size + 1))
        finally:
            os.close(fd)

    def write(self, path, flags, salt, size):
        fd = self._open(path, os.O_WRONLY | os.O_CREAT | flags)
        try:
            return os.write(fd, data_of(salt, size))
        finally:
            os.close(fd)

    def truncate(self, path, size):
        os.truncate(self.root + path, size)
        self.utime(path, size)  # ext4 leaves the time alone for some sizes, and other file systems for others

    def lstat(self, path):
        return describe(os.lstat(self.root + path))

    def same_file(self, path, slot):
        return os.path.samestat(os.lstat(self.root + path), os.fstat(self._fd(slot)))

    def list(self, path):
        with os.scandir(self.root + path) as entries:
            return sorted((entry.name, is_directory(entry), entry.is_symlink()) for entry in entries)

    def mkdir(self, path):
        os.mkdir(self.root + path)

    def mkfifo(self, path):
        os.mkfifo(self.root + path)

    def symlink(self, target, path):
        os.symlink(target, self.root + path)

    def readlink(self, path):
        return os.readlink(self.root + path)

    def link(self, old, new):
        os.link(self.root + old, self.root + new, follow_symlinks=False)

    def unlink(self, path):
        os.unlink(self.root + path)

    def rmdir(self, path):
        os.rmdir(self.root + path)

    def remove_tree(self, path):
        if not stat.S_ISDIR(os.lstat(self.root + path).st_mode):
            return self.unlink(path)
        for name in sorted(os.listdir(self.root + path)):
            self.remove_tree(f"{path}/{name}")
        return self.rmdir(path)

    def rename(self, old, new, flags):
        check(libc.renameat2(0, os.fsencode(self.root + old), 0, os.fsencode(self.root + new), flags))

    def chmod(self, path, bits):
        """The owner can always read and search, so that the trees can be compared."""
        os.chmod(self.root + path, bits | (0o500 if os.path.isdir(self.root + path) else 0o400))

    def utime(self, path, time):
        os.utime(self.root + path, ns=(time, time))

    def setxattr(self, path, name, salt):
        os.setxattr(self.root + path, name, data_of(salt, salt % 20))

    def removexattr(self, path, name):
        os.removexattr(self.root + path, name)

    def xattrs(self, path):
        names = [name for name in os.listxattr(self.root + path) if name.startswith("user.")]
        return sorted((name, os.getxattr(self.root + path, name)) for name in names)


class Dice:
    """Picks steps that mostly make sense for a directory as it is now."""

    def __init__(self, seed, files, names="abcde", deepest=4):
        self.random = random.Random(seed)
        self.files = files
        self.names = names
        self.deepest = deepest
        old, new, size, slot, salt = self.old_file, self.new_path, self.size, self.slot, self.salt
        free_slot = self.one_of(*range(HANDLES))
        self.kinds = {
            "open": (8, [free_slot, self.any_file, self.one_of(*OPEN_FLAGS)]),
            "open_nameless": (0.5, [free_slot, self.directory]),
            "close": (1, [slot]),
            "pread": (5, [slot, size, size]),
            "pwrite": (7, [slot, size, salt, size]),
            "ftruncate": (1.5, [slot, size]),
            "fstat": (3, [slot]),
            "fallocate": (1, [slot, self.one_of(0, 3), size, size]),
            "copy_range": (1.5, [slot, slot, size, size, size]),
            "store": (1, [slot, size, salt]),
            "drop_cache": (2, [slot]),
            "link_handle": (1, [slot, new]),
            "read": (8, [old]),
            "write": (10, [self.any_file, self.one_of(0, os.O_TRUNC, os.O_APPEND), salt, size]),
            "truncate": (1.5, [old, size]),
            "lstat": (6, [self.any_path]),
            "same_file": (2, [old, slot]),
            "list": (4, [self.directory]),
            "mkdir": (4, [new]),
            "mkfifo": (0.3, [new]),
            # Never upwards, which could lead out of the directory.
            "symlink": (1, [self.one_of(*names, "a/b", "c/d"), new]),
            "readlink": (0.5, [old]),
            "link": (2.5, [old, new]),
            "unlink": (6, [old]),
            "rmdir": (1.5, [self.old_directory]),
            "remove_tree": (0.7, [self.old_path]),
            "rename": (9, [self.old_path, self.any_path, self.one_of(0, 0, 0, 1, 2)]),
            "chmod": (2, [self.old_path, self.one_of(0o644, 0o755, 0o600, 0o775, 0o700, 0o444)]),
            "utime": (1.5, [old, salt]),
            "setxattr": (1.5, [self.old_path, self.one_of("user.a", "user.b"), salt]),
            "removexattr": (0.7, [old, self.one_of("user.a", "user.b")]),
            "xattrs": (1.5, [self.old_path]),
        }

    def load(self, weights):
        """From now on, only these kinds."""
        self.kinds = {kind: (weight, self.kinds[kind][1]) for kind, weight in weights.items()}

    def steps(self, count):
        for kind in self.random.choices(list(self.kinds), [weight for weight, _ in self.kinds.values()], k=count):
            yield kind, *(pick() for pick in self.kinds[kind][1])

    def one_of(self, *values):
        return lambda: self.random.choice(values)

    def slot(self):
        return self.random.choice(sorted(self.files.handles) or [0])

    def salt(self):
        return self.random.randrange(100_000)

    def size(self):
        return self.random.randrange(self.random.choice([1, 20, 20, 300, 300, 5000, 5000, 70_000, 300_000]))

    def _children(self, directory, is_wanted=None):
        with os.scandir(self.files.root + directory) as entries:
            return sorted(entry.name for entry in filter(is_wanted, entries) if entry.name in self.names)

    def _path(self, names_in):
        """Now and then, and if no directory that was tried has a fitting name, any name."""
        for _ in range(4):
            directory = self.directory()
            if self.random.random() < 0.9 and (names := names_in(directory)):
                return directory + self.random.choice(names)
        return directory + self.random.choice(self.names)

    def directory(self):
        """With a trailing slash, unless it is the top."""
        path = ""
        for _ in range(self.random.randrange(self.deepest)):
            if inner := self._children(path, is_directory):
                path += self.random.choice(inner) + "/"
        return path

    def new_path(self):
        return self._path(lambda directory: sorted(set(self.names) - set(self._children(directory))))

    def old_path(self):
        return self._path(self._children)

    def old_file(self):
        return self._path(lambda directory: self._children(directory, lambda entry: not is_directory(entry)))

    def old_directory(self):
        return self._path(lambda directory: self._children(directory, is_directory))

    def any_path(self):
        return self.random.choice([self.old_path, self.new_path])()

    def any_file(self):
        return self.random.choice([self.old_file, self.old_file, self.new_path])()
