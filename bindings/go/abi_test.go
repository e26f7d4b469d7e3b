package cullkit

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"unsafe"

	"cullkit/internal/layout"
	"cullkit/internal/raw"
)

// plain spells a C name and its Go name alike.
func plain(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func TestDescriptorsHaveCLayouts(t *testing.T) {
	for _, value := range []any{raw.DLDevice{}, raw.DLDataType{}, raw.DLTensor{}} {
		ours := reflect.TypeOf(value)
		theirs := layout.Structs[ours.Name()]
		if ours.Size() != theirs.Size() || ours.NumField() != theirs.NumField() {
			t.Fatalf("%v differs from C in size or fields", ours)
		}
		for i := range ours.NumField() {
			a, b := ours.Field(i), theirs.Field(i)
			if plain(a.Name) != plain(b.Name) || a.Offset != b.Offset || a.Type.Size() != b.Type.Size() {
				t.Errorf("%v: got %+v, C has %+v", ours, a, b)
			}
		}
	}
}

func TestTensorsHaveCFieldsInOrder(t *testing.T) {
	for name, ours := range tensorStructs {
		theirs, fields := layout.Structs[name], exportedFields(ours)
		if len(fields) != theirs.NumField()-1 || len(slotNames(ours)) > raw.MaxTensors {
			t.Fatalf("%v has %d fields, and C a size and %d", ours, len(fields), theirs.NumField()-1)
		}
		for i, a := range fields {
			b := theirs.Field(i + 1)
			offset := unsafe.Offsetof(raw.Tensors{}.Fields) + a.Offset
			isPointers := a.Type == reflect.TypeFor[*Tensor]() || a.Type == reflect.TypeFor[Levels]()
			if plain(a.Name) != plain(b.Name) || offset != b.Offset || a.Type.Size() != b.Type.Size() || !isPointers {
				t.Errorf("%v: got %+v, C has %+v", ours, a, b)
			}
		}
	}
}

func TestConstantsHaveCValues(t *testing.T) {
	for i, pair := range [][2]int{
		{raw.DLCPU, layout.DLCPU}, {raw.DLCUDA, layout.DLCUDA}, {raw.DLCUDAHost, layout.DLCUDAHost},
		{raw.DLInt, layout.DLInt}, {raw.DLUInt, layout.DLUInt},
		{raw.DLFloat, layout.DLFloat}, {raw.DLBfloat, layout.DLBfloat},
	} {
		if pair[0] != pair[1] {
			t.Errorf("pair %d: got %d, C has %d", i, pair[0], pair[1])
		}
	}
	for name, value := range constants {
		if value.inGo != value.inC {
			t.Errorf("%s: got %d, C has %d", name, value.inGo, value.inC)
		}
	}
}

func TestVersion(t *testing.T) {
	if major, minor, _ := Version(); major != raw.CULL_VERSION_MAJOR || minor != raw.CULL_VERSION_MINOR {
		t.Errorf("loaded %d.%d, which is not the header's version", major, minor)
	}
	if err := checkVersion(neededMajor, neededMinor+7, 2); err != nil {
		t.Error(err)
	}
	remedy := fmt.Sprintf("install %d.%d or a later %[1]d.x", neededMajor, neededMinor)
	for _, major := range []int{neededMajor - 1, neededMajor + 1} {
		err := checkVersion(major, 9, 0)
		if !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), remedy) {
			t.Errorf("version %d.9: got %v", major, err)
		}
	}
}

// written gives the C options, by plain name, after write has changed the defaults.
func written[C cOptions](t *testing.T, f operatorFunctions[C], write func(C)) map[string]any {
	values := map[string]any{}
	err := f.options.with(func(options C) int32 {
		write(options)
		object := reflect.ValueOf(options)
		for i := range object.NumMethod() {
			if name, ok := strings.CutPrefix(object.Type().Method(i).Name, "Get"); ok {
				values[plain(name)] = reflect.Indirect(object.Method(i).Call(nil)[0]).Interface()
			}
		}
		return 0
	})
	if err != nil {
		t.Fatal(err)
	}
	delete(values, "structsize")
	delete(values, "spatialaxes") // Go has it as the length of a slice
	return values
}

// assign sets a Go option to a number, and gives what C should then hold.
func assign(field reflect.Value, number int, cDefault any) any {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch field.Kind() {
	case reflect.Slice:
		field.Set(reflect.ValueOf([]int{number, 8, 9}))
		return [3]int64{int64(number), 8, 9}
	case reflect.Array:
		want := reflect.New(reflect.TypeOf(cDefault)).Elem()
		for i := range want.Len() {
			want.Index(i).Set(reflect.ValueOf(assign(field.Index(i), number+i, want.Index(i).Interface())))
		}
		return want.Interface()
	case reflect.Bool:
		field.SetBool(number != 0)
		return reflect.ValueOf(flag(number != 0)).Convert(reflect.TypeOf(cDefault)).Interface()
	}
	field.Set(reflect.ValueOf(number).Convert(field.Type()))
	return reflect.ValueOf(number).Convert(reflect.TypeOf(cDefault)).Interface()
}

func checkOptions[O any, C cOptions](t *testing.T, f operatorFunctions[C], write func(O, C)) {
	fields := exportedFields(reflect.TypeFor[O]())
	defaults := written(t, f, func(C) {})
	if _, tvm := defaults["topk"]; tvm {
		// TVM's caps of 0 and -1 are alike.
		defaults["topk"], defaults["maxoutputsize"] = int64(0), int64(0)
	}
	if len(fields) != len(defaults) {
		t.Errorf("%T has %d fields, and C %d", *new(O), len(fields), len(defaults))
	}
	check := func(options O, want map[string]any) {
		if got := written(t, f, func(c C) { write(options, c) }); !maps.Equal(got, want) {
			t.Errorf("%#v: got %v, want %v", options, got, want)
		}
	}
	check(*new(O), defaults)
	for _, field := range fields {
		for _, number := range []int{0, 7} {
			var options O
			want, name := maps.Clone(defaults), plain(field.Name)
			want[name] = assign(reflect.ValueOf(&options).Elem().FieldByIndex(field.Index), number, defaults[name])
			check(options, want)
		}
	}
}
