#include "base/codec.h"

#include "base/error.h"

namespace stage {

void Decoder::malformed() {
  throw Error("a record is malformed", {}, ExitCode::error, EBADMSG);
}

}  // namespace stage
