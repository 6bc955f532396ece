#include "stream/input/decoder.hpp"
