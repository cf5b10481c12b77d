# The front door. CMake does the building, and the scripts in tools/ the rest.

BUILD       ?= build
VENV        ?= .venv
PREFIX      ?= /usr/local
CMAKE_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_SECONDS ?= 600

# Any value shortens `sanitize` and `test-arm`.
BRIEF ?=

export CMAKE_GENERATOR ?= Ninja

PYTHON    := $(VENV)/bin/python
SANITIZED := $(BUILD)/sanitized
RACES     := $(BUILD)/races
FUZZING   := $(BUILD)/fuzzing
COVERED   := $(BUILD)/covered
ARM       := $(BUILD)/aarch64
STANDINS  := $(BUILD)/standins
DEMO_STANDIN := $(BUILD)/demo-standin
DEVKIT    := $(BUILD)/devkit
DEMO      := $(BUILD)/demo

# Under the sanitizers, all Python tests but the folders that add only time; in a brief run, those that give the command
# files and requests to parse.
UNSANITIZED := api devices/blackhole graph/onnx manual package python tools
PARSING     := cli/test_usage.py drives/test_bag_*.py drives/test_calibration*.py drives/test_frame_files.py \
               drives/test_ros1.py drives/test_tables.py drives/test_video.py drives/replay/test_mcap.py \
               faults/test_limits.py formats live/test_intake.py hub/test_access.py hub/test_download.py models/*/test_bad_input.py \
               models/*/test_*files.py released server/test_guard.py server/test_inference_protocol.py \
               server/test_predict.py
sanitized_tests = $(if $(BRIEF),$(addprefix tests/,$(PARSING)),$(addprefix --ignore tests/,$(UNSANITIZED)))

# The Python tests in which the command's threads meet.
RACY := tests/server/test_load.py tests/server/test_limits.py tests/drives/replay/test_lines.py tests/live/test_faults.py

benches_networks = $(or $(filter resnet50 vit detr zoo,$(BENCH_FLAGS)),$(if $(filter --model,$(BENCH_FLAGS)),,all))

# GCC's warnings are unreliable under its sanitizers, so the other builds judge those.
LENIENT := -DTIERCEL_WERROR=OFF

# Each takes the build folder first.
configure = cmake -S . -B "$1" --log-level=WARNING $(CMAKE_FLAGS)
pytest    = TIERCEL_BIN="$(abspath $1)/tiercel" "$(PYTHON)" -m pytest --numprocesses auto --dist loadfile --max-worker-restart 0

.PHONY: all help packages live dds-packages demo test test-bevdet test-full test-arm sanitize bench bench-replay bench-live bench-sam3 gpu-kit gpu-check blackhole-check lint format docs picture install clean
.PHONY: races fuzz coverage deb wheel cpu-build build-tests gpu-build standins demo-standin
.NOTPARALLEL: # Each step uses every core already.

all: cpu-build ## build/tiercel and build/libtiercel.so, and the module of each device whose compiler is installed
	@cmake --build "$(BUILD)" --target modules

cpu-build:
	@tools/packages.sh --check build
	@$(call configure,$(BUILD))
	@cmake --build "$(BUILD)" --target tiercel_command tiercel_library tiercel_bindings manual

help: ## this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' Makefile

packages: ## install the system packages that the build lacks
	@tools/packages.sh build

live: packages ## the same as `make`, with Cyclone DDS, which it installs, and so with the module of `tiercel live`
	@tools/packages.sh live
	@$(MAKE) --no-print-directory all

# With these, the build has the other end of that module's tests too.
dds-packages:
	@tools/packages.sh live peer

demo: packages cpu-build ## detect the objects of a short rendered drive, and draw them
	@mkdir -p "$(DEMO)"
	"$(BUILD)/tiercel" run bevdet demo/drive/[0-9]*.json --weights demo --device cpu --plot "$(DEMO)/drive.png" --overwrite >"$(DEMO)/drive.jsonl"

build-tests:
	@tools/packages.sh build test
	@$(call configure,$(BUILD)) -DTIERCEL_TESTS=ON
	@cmake --build "$(BUILD)"
	@tools/venv.sh "$(VENV)" test

test: build-tests ## the tests that need neither PyTorch nor a GPU
	@tools/ctest.sh "$(BUILD)"
	$(call pytest,$(BUILD)) -m "not full"

# Rounding shows three times as much on the demo's frame as on a photograph, so this one never takes TIERCEL_TEST_DATA's.
demo-standin:
	@tools/packages.sh test
	@tools/venv.sh "$(VENV)" standin
	@TIERCEL_TEST_DATA= tools/standin.sh "$(PYTHON)" "$(DEMO_STANDIN)" bevdet

test-bevdet: packages cpu-build demo-standin ## BEVDet's full-size stand-in against PyTorch, which it installs
	TIERCEL_STANDINS="$(abspath $(DEMO_STANDIN))" $(call pytest,$(BUILD)) --numprocesses 0 \
	    tests/models/bevdet/test_full_size.py -k "heads_and_boxes or moved_history"

standins:
	@tools/packages.sh test
	@tools/venv.sh "$(VENV)" full
	@tools/standin.sh "$(PYTHON)" "$(STANDINS)" bevdet meteor sam3

test-full: dds-packages test test-bevdet standins wheel ## those, and all on the full-size stand-ins
	@tools/packages.sh full
	@"$(PYTHON)" -m pip install --quiet --no-deps --requirement requirements/sam3.txt
	@tools/standin.sh "$(PYTHON)" "$(STANDINS)" meteor_nan_guard networks sam3_tracker
	@python3 -m venv "$(DEVKIT)" && "$(DEVKIT)/bin/pip" install --quiet --requirement requirements/devkit.txt
	NUSCENES_PYTHON="$(abspath $(DEVKIT))/bin/python" \
	    TIERCEL_STANDINS="$(abspath $(STANDINS))" $(call pytest,$(BUILD)) -m full --numprocesses 0

test-arm: ## cross-build for 64-bit Arm, and run the C tests under QEMU
	@tools/packages.sh build arm
	@tools/sysroot.sh "$(ARM)"
	@$(call configure,$(ARM)) --toolchain cmake/aarch64.cmake -DTIERCEL_TESTS=ON -DTIERCEL_CUDA=OFF -DTIERCEL_BLACKHOLE=OFF
	@cmake --build "$(ARM)"
	@TIERCEL_TEST_BRIEF=$(BRIEF) TIERCEL_TEST_QEMU=1 tools/ctest.sh "$(ARM)"

# A finding must not pass for the exit code 1 that some tests expect.
sanitize: export ASAN_OPTIONS  := exitcode=99
sanitize: export UBSAN_OPTIONS := exitcode=99:print_stacktrace=1
sanitize: export LSAN_OPTIONS  := suppressions=$(CURDIR)/tests/support/leaks.supp:print_suppressions=0
sanitize: ## the C tests and the command's under ASan and UBSan
	@tools/packages.sh build test
	@$(call configure,$(SANITIZED)) -DTIERCEL_TESTS=ON -DTIERCEL_SANITIZE=address,undefined $(LENIENT)
	@cmake --build "$(SANITIZED)"
	@TIERCEL_TEST_BRIEF=$(BRIEF) tools/ctest.sh "$(SANITIZED)"
	@tools/venv.sh "$(VENV)" test
	$(call pytest,$(SANITIZED)) -m "not full" $(sanitized_tests)

# ThreadSanitizer needs addresses where it expects them, so they are not randomised.
races: export TSAN_OPTIONS := exitcode=99:halt_on_error=1:suppressions=$(CURDIR)/tests/support/races.supp
races: dds-packages ## the thread pool, the API, the server, a replay and a live node under ThreadSanitizer
	@tools/packages.sh build test
	@tools/venv.sh "$(VENV)" test
	@$(call configure,$(RACES)) -DTIERCEL_TESTS=ON -DTIERCEL_SANITIZE=thread -DTIERCEL_CUDA=OFF $(LENIENT)
	@cmake --build "$(RACES)" --target tiercel_command live_test_programs test_base_threads test_api_api
	setarch -R ctest --test-dir "$(RACES)" --output-on-failure --no-tests=error --parallel 2 -R 'base_threads|api_api'
	setarch -R env $(call pytest,$(RACES)) -m "not full" $(RACY)

fuzz: ## every parser under libFuzzer, for FUZZ_SECONDS each
	@tools/packages.sh build test fuzz
	@tools/venv.sh "$(VENV)" test
	@$(call configure,$(FUZZING)) -DCMAKE_C_COMPILER=clang-14 -DTIERCEL_TESTS=ON \
	    -DTIERCEL_SANITIZE=address,undefined,fuzzer-no-link -DTIERCEL_CUDA=OFF -DTIERCEL_BLACKHOLE=OFF
	@cmake --build "$(FUZZING)" --target fuzz
	@"$(PYTHON)" -m tests.fuzz.seeds "$(FUZZING)/seeds"
	tools/fuzz.sh "$(FUZZING)" $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# The counters' own messages and names would otherwise be taken for Tiercel's.
coverage: export GCOV_ERROR_FILE := $(abspath $(COVERED))/gcov.log
coverage: COUNTING := -DCMAKE_C_FLAGS=--coverage -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--exclude-libs,libgcov.a
coverage: ## the share of src/'s lines that the tests run, without the GPU's and the Blackhole's own code
	@tools/packages.sh cover
	@[ ! -d "$(COVERED)" ] || find "$(COVERED)" -name '*.gcda' -delete
	@$(MAKE) test BUILD="$(COVERED)" CMAKE_FLAGS="$(CMAKE_FLAGS) $(COUNTING) -DTIERCEL_CUDA=OFF"
	gcovr --root . --filter src/ --exclude 'src/devices/(cuda/|blackhole/(assembler/|kernels/|[^/]*$$))' --gcov-ignore-parse-errors \
	    --fail-under-line 90 --print-summary --output "$(COVERED)/lines.txt" "$(COVERED)"

bench: packages cpu-build standins ## Tiercel beside ONNX Runtime, OpenVINO and PyTorch; BENCH_FLAGS=--help lists the options
	@$(if $(benches_networks),tools/standin.sh "$(PYTHON)" "$(STANDINS)" networks)
	@# Without its dependencies, since one of them reports its use over the network.
	@"$(PYTHON)" -m pip install --quiet --disable-pip-version-check --no-deps --constraint requirements/pins.txt openvino \
	    || echo "OpenVINO cannot be installed here"
	@"$(PYTHON)" -m bench.cpu "$(BUILD)/tiercel" "$(STANDINS)" $(BENCH_FLAGS)

bench-replay: packages cpu-build standins ## a replay's rate and memory, on a short drive and a long one
	@"$(PYTHON)" -m bench.replay "$(BUILD)/tiercel" "$(STANDINS)/bevdet" demo/drive/000.json $(BENCH_FLAGS)

bench-live: dds-packages build-tests standins ## a live node's latency, with six cameras of 1920x1080 at 10 Hz
	@"$(PYTHON)" -m bench.live "$(BUILD)/tiercel" --slow-weights "$(STANDINS)/bevdet" $(BENCH_FLAGS)

bench-sam3: packages cpu-build standins ## a further click, and a tracked frame beside transformers
	@"$(PYTHON)" -m pip install --quiet --no-deps --requirement requirements/sam3.txt
	@tools/standin.sh "$(PYTHON)" "$(STANDINS)" sam3_tracker
	@TIERCEL_BIN="$(BUILD)/tiercel" PYTHONPATH=python "$(PYTHON)" -m bench.sam3_tracker "$(STANDINS)/sam3_tracker" $(BENCH_FLAGS)

gpu-build:
	@tools/packages.sh build test
	@$(call configure,$(BUILD)) -DTIERCEL_TESTS=ON
	@cmake --build "$(BUILD)" --target gpu_kit_programs

gpu-kit: gpu-build ## build/gpu-kit.tar.xz, whose ./check tests and times a GPU on a machine with no compiler or network
	@python3 -m bench.gpu.pack "$(BUILD)" --archive

gpu-check: gpu-build ## that check, here; BENCH_FLAGS=--help lists its parts
	@python3 -m bench.gpu.pack "$(BUILD)"
	@"$(BUILD)/gpu-kit/check" --python "$(or $(wildcard $(abspath $(PYTHON))),python3)" $(BENCH_FLAGS)

blackhole-check: build-tests standins ## on Tenstorrent's simulator or a card: the operator suite, and the three models
	@test -n "$$TIERCEL_TTSIM$$TIERCEL_TEST_BLACKHOLE" || { echo "Set TIERCEL_TTSIM, or for a card TIERCEL_TEST_BLACKHOLE=1." >&2; exit 2; }
	"$(BUILD)/tests/test_devices_blackhole_dma"
	"$(BUILD)/tests/test_devices_blackhole_estimate"
	"$(BUILD)/tests/test_devices_blackhole"
	"$(BUILD)/tests/test_devices_blackhole_transformers"
	TIERCEL_STANDINS="$(abspath $(STANDINS))" $(call pytest,$(BUILD)) -m blackhole --numprocesses 0

lint: ## clang-format, clang-tidy, ruff, mypy and shellcheck
	@tools/packages.sh build test lint
	@tools/venv.sh "$(VENV)" lint
	@$(call configure,$(BUILD)) -DTIERCEL_TESTS=ON
	@tools/lint.sh check "$(PYTHON)" "$(BUILD)"

format: ## lay out the C and Python sources
	@tools/packages.sh test lint
	@tools/venv.sh "$(VENV)" lint
	@tools/lint.sh format "$(PYTHON)"

docs: cpu-build ## rewrite docs/settings.md from the settings tables
	"$(BUILD)/tiercel" help settings >"$(BUILD)/settings.md" && mv "$(BUILD)/settings.md" docs/settings.md

picture: demo ## rewrite the README's picture: the demo's, as a smaller JPEG
	@tools/packages.sh test
	@tools/venv.sh "$(VENV)" test
	"$(PYTHON)" -c 'import sys, PIL.Image as I; I.open(sys.argv[1]).save(sys.argv[2], quality=82, subsampling=0, optimize=True)' \
	    "$(DEMO)/drive.png" docs/images/demo.jpg

install: all ## the command, the library, their manual and package files, and the demo, under PREFIX
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

deb: packages all ## the same as a Debian package, in the build folder; the CUDA and DDS modules have their own
	@tools/packages.sh test
	cd "$(BUILD)" && cpack

wheel: ## a manylinux wheel that carries its libraries, in the build folder
	@tools/packages.sh build test live wheel
	@tools/venv.sh "$(VENV)" wheel
	@CMAKE_ARGS="$(CMAKE_FLAGS)" tools/wheel.sh "$(VENV)" "$(BUILD)"

clean: ## remove the build folder
	rm -rf "$(BUILD)"
