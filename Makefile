# Builds late_arrival with PGXS.  PG_CONFIG chooses the server.

EXTENSION = late_arrival
MODULE_big = late_arrival
PGFILEDESC = "late_arrival - marts that stay right when rows arrive late"

# A build in another directory runs as "make -f /path/to/Makefile".
here := $(dir $(firstword $(MAKEFILE_LIST)))
in_tree = $(patsubst $(here)%,%,$(sort $(wildcard $(addprefix $(here),$(1)))))

# The control file is the one place that states the version.
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(here)late_arrival.control)

# Much of the compiler's time goes on the standard and server headers, so each directory of
# src is compiled as one unit.  Names that are private to a file must differ within its directory.
UNITS = $(patsubst %/,%.o,$(sort $(dir $(call in_tree,src/*/*.cpp))))
OBJS = src/late_arrival.o $(UNITS)
INSTALL_PARTS = $(call in_tree,sql/install/*.sql)
DATA = $(call in_tree,sql/versions/*.sql)
DATA_built = late_arrival--$(EXTVERSION).sql

REGRESS = $(basename $(notdir $(call in_tree,sql/*.sql)))
REGRESS_OPTS = --inputdir=$(here) --load-extension=late_arrival --encoding=UTF8 --no-locale
ISOLATION = $(basename $(notdir $(call in_tree,test/isolation/specs/*.spec)))
ISOLATION_OPTS = --inputdir=$(here)test/isolation --load-extension=late_arrival

PG_CXXFLAGS = -std=c++20 -Wall -Wextra -fvisibility-inlines-hidden -MMD -MP $(if $(WERROR),-Werror)
PG_CPPFLAGS = -I$(here)src -isystem $(includedir_server) -DLATE_ARRIVAL_VERSION='"$(EXTVERSION)"'
SHLIB_LINK = -lfmt -lstdc++
EXTRA_CLEAN = $(OBJS:.o=.d) $(EXTENSION)-*.zip postgresql-*.deb

# The JIT cannot inline C++ that throws, so its bitcode would be dead weight.
override with_llvm = no

# conda's PGXS does not set this for a build in another directory.
VPATH := $(here)

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PGXS makes every target secondary, so an object that is merely missing would not be built.
all: $(OBJS)

# This unit has the version compiled in, so it is rebuilt when the control file changes.
src/catalog.o: late_arrival.control

# conda's PGXS names a compiler that is in the server's bin directory, which may not be in PATH.
CC := $(or $(wildcard $(bindir)/$(firstword $(CC))),$(firstword $(CC))) $(wordlist 2,99,$(CC))
CXX := $(or $(wildcard $(bindir)/$(firstword $(CXX))),$(firstword $(CXX))) $(wordlist 2,99,$(CXX))

compile = $(CXX) $(CXXFLAGS) $(CFLAGS_SL) $(CPPFLAGS)

# Full debug information takes a quarter of the compiler's time.  Line tables (-g1) are enough for
# backtraces and profiles.  FULL_DEBUG=1 adds the variables, for a debugger.
compile += $(if $(FULL_DEBUG),-g,-g1)

# A profiler that follows the server's frame pointers must be able to follow ours.
compile += $(filter -fno-omit-frame-pointer,$(CFLAGS))

# QUICK=1 makes a slow library in a fraction of the time, for checks that do not need a fast one.
ifdef QUICK
compile += -O0 -g0 -U_FORTIFY_SOURCE
endif

%.o: %.cpp
	@mkdir -p $(@D)
	$(compile) -c -o $@ $<

.SECONDEXPANSION:
$(UNITS): %.o: $$(sort $$(wildcard $(here)%/*.cpp))
	@mkdir -p $(@D)
	printf '#include "%s"\n' $(patsubst src/%,%,$(call in_tree,$*/*.cpp)) | $(compile) -x c++ -c -o $@ -

$(DATA_built): $(INSTALL_PARTS)
	cat $^ > $@

.PHONY: deb dist

deb: all
	MAKE='$(MAKE) -f $(here)Makefile' $(here)packaging/make-deb $(EXTVERSION) $(PG_CONFIG)

dist:
	$(here)packaging/make-dist $(EXTVERSION)

# The generated dependency files may name a source that has been removed.  This empty rule keeps
# make from failing on it.
$(here)src/%.cpp: ;
-include $(OBJS:.o=.d)
