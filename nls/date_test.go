package nls

import (
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestDateToChar(t *testing.T) {
	for _, c := range [][4]string{
		{"", "1998-05-22", "Day-dd-Month- yyyy", "Friday   -22-May      - 1998"},
		{"", "2015-01-10", "DS|fmDS DD|SYYYY|SCC|rm|Y", "1/10/2015|1/10/2015 10|2015|21|i|5"},
		{"", "1979-11-12", "Year, YEAR", "Nineteen Seventy-Nine, NINETEEN SEVENTY-NINE"},
		{"", "2005-03-22", "year ddth DdSp Ddthsp MMSPTH", "two thousand five 22nd Twenty-Two Twenty-Second THIRD"},
		{"", "2005-12-20", "ddspth mmspth mmth Dsp", "twentieth twelfth 12th Three"},
		{"", "1979-11-12", "jsp", "two million four hundred forty-four thousand one hundred ninety"},
		{"", "0000-03-01", "SYYYY YYYY BC b.c.", "-0001 0001 BC b.c."},
		{"", "2015-01-10T00:05:09.25", "", "10-JAN-15 12.05.09.25 AM"},
		{"", "2015-01-10T12:05:09.007-03:30", "fmHH:MI:SS.FF3 pm TZR", "12:5:9.007 pm -03:30"},
		{"", "1969-12-31T23:59:59Z", "DY HH24 TZR TZD", "WED 23 UTC UTC"},
		{"", "2015-01-10", "FF", refused}, {"", "2015-01-10T10:00:00", "TZH", refused}, {"", "2015-01-10", "EE", refused},
		{"", "2015-01-10", `"open`, refused}, {"", "2015-02-30", "", refused},
		{"LANG=ru", "2015-01-10", "DL|fmMonth", "суббота, 10 января 2015 г.|Январь"},
		{"LANG=tr", "2015-04-10", "fmMONTH RM", "NİSAN IV"},
		{"LANG=FRENCH", "1997-02-12", "Mon|MON", "Févr.|FÉVR."},
		{"LANG=ja", "2015-01-10", "DL", "2015年1月10日土曜日"},
		{"CALENDAR=Japanese Imperial", "1998-03-31", "", "平成100331"},
		{"CALENDAR=Japanese Imperial", "2019-04-30", "EYY", "H31"}, {"CALENDAR=Japanese Imperial", "2019-05-01", "EYY", "R01"},
		{"CALENDAR=Japanese Imperial", "1989-01-07", "EYY", "S64"}, {"CALENDAR=Japanese Imperial", "1989-01-08", "EYY", "H01"},
		{"CALENDAR=Japanese Imperial", "1926-12-24", "EYY", "T15"}, {"CALENDAR=Japanese Imperial", "1926-12-25", "EYY", "S01"},
		{"CALENDAR=Japanese Imperial", "1912-07-29", "EYY", "M45"}, {"CALENDAR=Japanese Imperial", "1912-07-30", "EYY", "T01"},
		{"CALENDAR=Japanese Imperial", "1867-12-31", "", refused},
		{"CALENDAR=ROC Official", "1998-03-31", "", "民國870331"},
		{"CALENDAR=Thai Buddha|LANG=th", "1998-03-31", "fmdd month E yyyy", "31 มีนาคม พ.ศ. 2541"},
		{"CALENDAR=Persian", "2025-03-20", "YYYY-MM-DD DDD", "1403-12-30 366"}, {"CALENDAR=Persian", "1979-02-11", "fmDD Month YYYY", "22 بهمن 1357"},
		{"CALENDAR=English Hijrah", "2009-09-14", "fmDD Month YYYY", "24 Ramadan 1430"},
		{"CALENDAR=Arabic Hijrah", "0622-07-19", "YYYY-MM-DD", "0001-01-01"}, {"CALENDAR=Arabic Hijrah", "0622-07-18", "", refused},
	} {
		if got := orRefused(under(t, c[0]).ToChar(c[1], c[2])); got != c[3] {
			t.Errorf("%s: TO_CHAR(%s, %q) = %q, want %q", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestToDate(t *testing.T) {
	for _, c := range [][3]string{
		{"15-jan-1998", "", "1998-01-15T00:00:00Z"}, {"10:30", "HH24:MI", "2019-06-01T10:30:00Z"}, {"150110", "YY/MM/DD", "2015-01-10T00:00:00Z"},
		{"1998/1/5", "RR-MM-DD", "1998-01-05T00:00:00Z"}, {"01021998", "DDMMYY", "1998-02-01T00:00:00Z"}, {"7", "Y", "2017-06-01T00:00:00Z"},
		{"2000 366", "YYYY DDD", "2000-12-31T00:00:00Z"}, {"1,979 xii", "Y,YYY RM", "1979-12-01T00:00:00Z"}, {"3661", "SSSSS", "2019-06-01T01:01:01Z"},
		{"12:00 am", "HH:MI P.M.", "2019-06-01T00:00:00Z"}, {"1 BC", "YYYY AD", "0000-06-01T00:00:00Z"}, {"3 -0001", "MM SYYYY", "0000-03-01T00:00:00Z"},
		{"9.25 -00:30", "SSXFF TZH:TZM", "2019-06-01T00:00:09.25-00:30"}, {"9 Asia/Tokyo", "HH24 TZR", "2019-06-01T09:00:00+09:00"},
		{"2019-10-27 2 Europe/Berlin CEST", "YYYY-MM-DD HH24 TZR TZD", "2019-10-27T02:00:00+02:00"},
		{"2019-10-27 2 Europe/Berlin CET", "YYYY-MM-DD HH24 TZR TZD", "2019-10-27T02:00:00+01:00"},
		{"May       1998", "FXMonth YYYY", "1998-05-01T00:00:00Z"}, {"Saturday, January 10, 2015", "DL", "2015-01-10T00:00:00Z"},
		{"Sunday, January 10, 2015", "DL", refused}, {"01-14-93", "DD-MM-YY", refused}, {"2019-02-29", "YYYY-MM-DD", refused},
		{"2019 366", "YYYY DDD", refused}, {"1998-01", "YYYY-MM-DD", refused}, {"1998-01-15 10", "YYYY-MM-DD", refused}, {"0000", "YYYY", refused},
		{"13", "HH", refused}, {"24", "HH24", refused}, {"1 PM", "HH24 AM", refused}, {"1", "Q", refused}, {"1st", "DDTH", refused},
		{"15/JAN/1998", "FXDD-MON-YYYY", refused}, {" 15-JAN-1998", "FXDD-MON-YYYY", refused}, {" 15! JAN % /1998", "DD-MON-YYYY", refused},
		{"9 PST", "HH24 TZD", refused}, {"9 Mars/Olympus", "HH24 TZR", refused}, {"", "HH24", refused}, {"2451545 1", "J MM", refused},
	} {
		at, err := under(t, "").ToDate(c[0], c[1])
		if got := orRefused(at.Format(time.RFC3339Nano), err); got != c[2] {
			t.Errorf("TO_DATE(%q, %q) = %s, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

// checkInverse tries times from 1950 to 2049, which RR covers in 2019, cut to a step.
func checkInverse(t *testing.T, random *rand.Rand, settings string, step time.Duration, models ...string) {
	t.Helper()
	l := under(t, settings)
	for _, model := range models {
		f, err := l.DateFormat(model)
		if err != nil {
			t.Fatal(settings, err)
		}
		for range 40 {
			at := time.Date(1950, 1, 1+random.IntN(36525), 0, 0, 0, 0, time.UTC).Add(time.Duration(random.Int64N(int64(24*time.Hour))) / step * step)
			text, _ := f.Append(nil, at)
			if got, err := f.Parse(string(text)); !got.Equal(at) {
				t.Errorf("%s, %q: %v is %q, which reads as %v, %v", settings, model, at, text, got, err)
				break
			}
		}
	}
}

func TestToDateInvertsToChar(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, row := range territories {
		for _, settings := range []string{"TERRITORY=" + row.name, "LANG=" + row.language + "-" + row.region} {
			checkInverse(t, random, settings, 24*time.Hour, "", "DS", "DL", "D J")
			checkInverse(t, random, settings, time.Second, "DS TS", "FXDL TS")
			checkInverse(t, random, settings, time.Microsecond, under(t, settings).Get("timestamp_tz_format"))
		}
	}
	for _, name := range Languages() {
		checkInverse(t, random, "LANG="+name, time.Second, "DAY DD MONTH YYYY AD HH:MI:SS AM", "fmdy dd mon yyyy sssss", "FXDy Mon DD SYYYY SSSSS")
	}
	for _, c := range calendars {
		models := []string{"YYYY-MM-DD", "YYYY DDD", "Mon DD YYYY", c.model}
		switch c.name {
		case "JAPANESE IMPERIAL":
			models = []string{"", "EYY DDD"}
		case "ROC OFFICIAL": // its default format has no century
			models[3] = "EEyyymmdd"
		}
		checkInverse(t, random, "CALENDAR="+c.name, 24*time.Hour, models...)
	}
}

func TestHijrahLeapYears(t *testing.T) {
	leap := map[int]bool{2: true, 5: true, 7: true, 10: true, 13: true, 16: true, 18: true, 21: true, 24: true, 26: true, 29: true}
	for year := 1; year <= 90; year++ {
		if days := hijrahStart(year+1, 1) - hijrahStart(year, 1); (days == 355) != leap[year%30] {
			t.Errorf("year %d has %d days", year, days)
		}
	}
}

func FuzzDateFormat(f *testing.F) {
	f.Add(`FXDay, "the" Ddspth Month SYYYY`, "Monday", int64(0), uint8(0))
	f.Add("EEYYMMDD HH24:MI:SSXFF3 TZH:TZM", "平成100331 10:00:00.5 +01:00", int64(1e9), uint8(imperial))
	f.Add("DL TS", "Saturday, January 10, 2015 1:00:00 PM", int64(-1e11), uint8(0))
	f.Fuzz(func(t *testing.T, model, text string, seconds int64, c uint8) {
		format, err := under(t, "CALENDAR="+calendars[int(c)%len(calendars)].name).DateFormat(model)
		if err != nil {
			return
		}
		if _, err := format.Append(nil, time.Unix(seconds%1e13, 0).UTC()); err != nil && format.calendar.isGregorian() {
			t.Error(err)
		}
		if at, err := format.Parse(text); err == nil && (at.Year() > 13000 || at.Year() < -13000) {
			t.Errorf("%q reads as %v", text, at)
		}
	})
}

func BenchmarkDateFormat(b *testing.B) {
	f, _ := under(b, "LANG=de").DateFormat("DD. Month YYYY HH24:MI:SS")
	var dst []byte
	for b.Loop() {
		dst, _ = f.Append(dst[:0], time.Unix(1e9, 0).UTC())
	}
}
