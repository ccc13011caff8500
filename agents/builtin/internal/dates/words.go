package dates

import "strings"

// monthNames has a line for each language: English, German, French, Spanish, Italian, Portuguese,
// Dutch, Swedish, Danish, Polish, Turkish and Russian. A second line has other spellings.
//
//nolint:misspell // not English
const monthNames = `january february march april may june july august september october november december
januar februar märz april mai juni juli august september oktober november dezember
jänner feber mrz april mai juni juli august september oktober november dezember
janvier février mars avril mai juin juillet août septembre octobre novembre décembre
janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre
enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro
januari februari maart april mei juni juli augustus september oktober november december
januari februari mrt april maj juni juli augusti september oktober november december
januar februar marts april maj juni juli august september oktober november desember
stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia
ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık
января февраля марта апреля мая июня июля августа сентября октября ноября декабря
январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь`

// fillerWords say nothing about a time: weekdays, and the small words between its parts.
const fillerWords = `t m h s st nd rd th er of at de del um uhr à às kl klo г 時 时 分 秒 시 분 초
mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday saturday sunday
mo di mi do fr sa so montag dienstag mittwoch donnerstag freitag samstag sonntag
lun mer jeu ven sam dim lundi mardi mercredi jeudi vendredi samedi dimanche
mié jue vie sáb dom lunes martes miércoles jueves viernes sábado domingo`

var (
	// months holds each name, and each start of one that has three letters or more and fits one month.
	months = func() map[string]int {
		months := map[string]int{}
		for i, name := range strings.Fields(monthNames) {
			for letters := []rune(name); len(letters) >= 3; letters = letters[:len(letters)-1] {
				month := i%12 + 1
				if other, taken := months[string(letters)]; taken && other != month {
					month = 0
				}
				months[string(letters)] = month
			}
		}
		return months
	}()

	fillers = func() map[string]bool {
		fillers := map[string]bool{}
		for word := range strings.FieldsSeq(fillerWords) {
			fillers[word] = true
		}
		return fillers
	}()

	halves = map[string]byte{
		"a": 'a', "am": 'a', "午前": 'a', "上午": 'a', "오전": 'a',
		"p": 'p', "pm": 'p', "午後": 'p', "下午": 'p', "오후": 'p',
	}
)
